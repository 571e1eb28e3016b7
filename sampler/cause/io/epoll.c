#include "sampler/cause/io/epoll.h"

#include "proc/descriptor.h"
#include "proc/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

static uint64_t field_of(const char *line, const char *key, int base)
{
    const char *found = strstr(line, key);
    return found ? strtoull(found + strlen(key), NULL, base) : 0;
}

static int watched_compare(const void *left, const void *right)
{
    const Watched *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

WatchedSet *epoll_parse(const char *info)
{
    WatchedSet *set = watched_set_new();
    for (const char *start = info; (start = strstr(start, "\ntfd:"));) {
        start++;
        g_autofree char *line = g_strndup(start, strcspn(start, "\n"));
        Watched watched = {
            .number = (int)field_of(line, "tfd:", 10),
            .writing = (field_of(line, "events:", 16) & (EPOLLIN | EPOLLOUT)) == EPOLLOUT,
            .inode = field_of(line, " ino:", 16),
        };
        g_array_append_val(set, watched);
    }
    /* Listeners are opened early, and so have low numbers. */
    g_array_sort(set, watched_compare);
    return set;
}

void epoll_inquire(const Inquiry *inquiry)
{
    const Waiter *waiter = inquiry->waiter;
    WatchedSource source = {{waiter->pid, (int)inquiry_argument(inquiry, 0)}, epoll_inquire};
    if (watched_wait_as_before(inquiry, source))
        return;
    if (watched_is_unfamiliar(inquiry, source) && process_descriptor_count(waiter->tid) > WATCHED_MOST) {
        watched_wait_on_many(inquiry, source);
        return;
    }
    g_autofree char *info = descriptor_info(waiter->tid, source.key.number);
    g_autoptr(WatchedSet) set = info ? epoll_parse(info) : NULL;
    if (set)
        watched_wait(inquiry, source, set);
}
