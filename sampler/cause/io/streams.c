#include "sampler/cause/io/streams.h"

#include "proc/process.h"

#include <unistd.h>

enum {
    NEWEST_CHILDREN = 8
};

static bool has_stream(pid_t pid, const Descriptor *stream, bool reads)
{
    int first = reads ? STDIN_FILENO : STDOUT_FILENO, last = reads ? first : STDERR_FILENO;
    for (int number = first; number <= last; number++)
        if (descriptor_is_same(stream, pid, number) && descriptor_is_open_for(pid, number, !reads))
            return true;
    return false;
}

pid_t streams_find_child(pid_t parent, const Descriptor *stream, bool reads)
{
    g_autoptr(PidList) children = process_children_of_thread(parent);
    pid_t found = 0;
    for (unsigned i = children->len - MIN(children->len, NEWEST_CHILDREN); i < children->len; i++) {
        if (!has_stream(pid_list_at(children, i), stream, reads))
            continue;
        if (found)
            return 0;
        found = pid_list_at(children, i);
    }
    return found;
}
