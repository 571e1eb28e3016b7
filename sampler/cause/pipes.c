#include "sampler/cause/pipes.h"

#include "sampler/cause/command.h"
#include "sampler/cause/holder.h"
#include "sampler/cause/owners.h"

#include <unistd.h>

enum {
    NEWEST_CHILDREN = 8
};

typedef struct {
    Descriptor pipe;
    bool writing;
    bool only_way;
    pid_t child; /* at the other end, if the tick found one */
    bool child_is_starting;
} PipeWait;

/* An anonymous pipe's number says nothing, and differs for every child. */
static char *pipe_text(const PipeWait *wait, const char *commands)
{
    if (wait->pipe.link[0] == '/')
        return g_strdup(wait->pipe.link);
    return commands ? g_strdup_printf("pipe %s %s", wait->writing ? "to" : "from", commands)
                    : g_strdup("pipe");
}

static bool is_other_end(Opening opening, const void *subject)
{
    return descriptor_is_open_for(opening.pid, opening.number, !((const PipeWait *)subject)->writing);
}

static bool is_standard_stream_of(const PipeWait *wait, pid_t pid)
{
    int first = wait->writing ? STDIN_FILENO : STDOUT_FILENO, last = wait->writing ? first : STDERR_FILENO;
    for (int number = first; number <= last; number++)
        if (descriptor_is_same(&wait->pipe, pid, number) && is_other_end((Opening){pid, number}, wait))
            return true;
    return false;
}

/* The child of a popen may be gone in a millisecond, so it cannot wait for the full search. */
static pid_t child_at_other_end(const Inquiry *inquiry, const PipeWait *wait)
{
    g_autoptr(PidList) children = process_children_of_thread(inquiry->waiter->tid);
    pid_t found = 0;
    for (unsigned i = children->len - MIN(children->len, NEWEST_CHILDREN); i < children->len; i++) {
        if (!is_standard_stream_of(wait, pid_list_at(children, i)))
            continue;
        if (found)
            return 0;
        found = pid_list_at(children, i);
    }
    return found;
}

static void drop_waiter(const Completion *completion, PidList *others)
{
    ProcStat stat;
    for (unsigned i = 0; i < others->len; i++)
        if (pid_list_at(others, i) == completion->pid &&
            proc_read_stat(completion->pid, completion->tid, &stat) && stat.thread_count == 1)
            g_array_remove_index(others, i);
}

static bool search_other_end(const Completion *completion, const PipeWait *wait)
{
    OwnerQuery query = {.descriptor = &wait->pipe, .accept = is_other_end, .context = wait};
    g_autoptr(GArray) openings = owners_find(completion->finder->later.owners, &query);
    if (!openings || openings->len == 0)
        return !openings;

    g_autoptr(PidList) others = owners_at_work(openings);
    if (others->len == 1 && pid_list_at(others, 0) == completion->pid) {
        cause_set_resource(completion->cause, pipe_text(wait, "itself"));
        return false;
    }
    drop_waiter(completion, others);
    g_autofree char *commands = command_list(others);
    cause_set_resource(completion->cause, pipe_text(wait, commands));
    /* Workers read a pipe that is never written, to learn of their parent's death. That is no deadlock. */
    bool needs_other_end = wait->writing || wait->pipe.number == STDIN_FILENO;
    if (others->len == 1)
        cause_set_holder(completion->cause, pid_list_at(others, 0), 0, wait->only_way && needs_other_end);
    return true;
}

static bool complete(const Completion *completion, const void *subject)
{
    const PipeWait *wait = subject;
    if (!wait->child)
        return search_other_end(completion, wait);
    g_autofree char *command = wait->child_is_starting ? command_await(completion, wait->child) : NULL;
    if (command)
        cause_set_resource(completion->cause, pipe_text(wait, command));
    return false;
}

static void clear(void *subject)
{
    descriptor_clear(&((PipeWait *)subject)->pipe);
}

static void look(const Inquiry *inquiry, const void *subject)
{
    const PipeWait *wait = subject;
    pipes_wait(inquiry, &wait->pipe, wait->only_way);
}

static const FollowUp child_follow_up = {
    .subject_size = sizeof(PipeWait),
    .clear = clear,
    .look = look,
    .longest_pause_ns = 100 * NS_PER_MS,
    .complete = complete,
};

static const FollowUp search_follow_up = {
    .subject_size = sizeof(PipeWait),
    .clear = clear,
    .longest_pause_ns = 5 * NS_PER_S,
    .complete = complete,
};

void pipes_wait(const Inquiry *inquiry, const Descriptor *pipe, bool only_way)
{
    Cause *cause = inquiry->cause;
    PipeWait wait = {
        .pipe = descriptor_copy(pipe), .writing = cause->flags & WAIT_WRITING, .only_way = only_way};
    pid_t child = child_at_other_end(inquiry, &wait);
    g_auto(Command) command = child ? command_of(child) : (Command){0};
    cause->kind = WAIT_PIPE;
    cause_set_resource(cause, pipe_text(&wait, command.text));
    if (command.text) {
        wait.child = child;
        wait.child_is_starting = command.starting;
        cause_set_holder(cause, command.worker, 0, only_way);
        holder_describe(cause, NULL);
    }
    inquiry_follow_up(inquiry, wait.child ? &child_follow_up : &search_follow_up, &wait);
}
