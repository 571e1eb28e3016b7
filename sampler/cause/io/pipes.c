#include "sampler/cause/io/pipes.h"

#include "recording/resource_label.h"
#include "sampler/cause/child/command.h"
#include "sampler/cause/common/holder.h"
#include "sampler/cause/common/owners.h"
#include "sampler/cause/io/streams.h"

#include <unistd.h>

typedef struct {
    Descriptor pipe;
    bool writing;
    bool only_way;
    pid_t relative; /* at the other end, if the tick found one */
    bool relative_is_starting;
    uint64_t zombie_start_ticks; /* if there is no relative, and a child has exited; else 0 */
} PipeWait;

/* An anonymous pipe's number says nothing, and differs for every child. */
static void name_pipe(Cause *cause, const PipeWait *wait, const char *commands)
{
    bool is_fifo = wait->pipe.link[0] == '/';
    if (is_fifo || !commands) {
        cause_set_resource(cause, g_strdup(is_fifo ? wait->pipe.link : "pipe"));
    } else {
        cause_set_resource(cause, g_strconcat(wait->writing ? "pipe to " : LABEL_PIPE_FROM, commands, NULL));
        cause->peer = g_strdup(commands);
    }
    cause->resource_type = RESOURCE_PIPE;
}

static bool is_other_end(Opening opening, const void *subject)
{
    return descriptor_is_open_for(opening.pid, opening.number, !((const PipeWait *)subject)->writing);
}

/* A child, or a neighbour in a shell's pipeline. */
static pid_t relative_at_other_end(const Waiter *waiter, const PipeWait *wait)
{
    pid_t found = streams_find_child(waiter->tid, &wait->pipe, wait->writing);
    ProcStat stat;
    if (!found && wait->pipe.number <= STDOUT_FILENO && proc_read_stat(waiter->pid, waiter->tid, &stat))
        found = streams_find_child(stat.parent_pid, &wait->pipe, wait->writing);
    return found == waiter->pid ? 0 : found;
}

/* When the newest child that has exited, and is not yet reaped, was started. 0 if there is none. */
static uint64_t zombie_start_ticks(pid_t tid)
{
    g_autoptr(PidList) children = process_children_of_thread(tid);
    ProcStat stat;
    pid_t newest = children->len > 0 ? pid_list_at(children, children->len - 1) : 0;
    return newest && proc_read_stat(newest, newest, &stat) && proc_has_exited(&stat) ? stat.start_ticks : 0;
}

/* Whether the process can have inherited the pipe from that child. */
static bool is_left_by_zombie(const Completion *completion, const PipeWait *wait, pid_t pid)
{
    ProcStat stat;
    return wait->zombie_start_ticks && proc_read_stat(pid, pid, &stat) &&
           stat.start_ticks >= wait->zombie_start_ticks && stat.parent_pid != completion->pid;
}

/* A process with one thread cannot serve its own pipe, though it may have left the other end open. */
static void drop_waiter(const Completion *completion, GArray *openings)
{
    ProcStat stat;
    if (!proc_read_stat(completion->pid, completion->tid, &stat) || stat.thread_count > 1)
        return;
    for (unsigned i = openings->len; i-- > 0;)
        if (g_array_index(openings, Opening, i).pid == completion->pid)
            g_array_remove_index(openings, i);
}

static bool search_other_end(const Completion *completion, const PipeWait *wait)
{
    completion->cause->flags &= ~WAIT_LEFT_OPEN;
    OwnerQuery query = {.descriptor = &wait->pipe, .accept = is_other_end, .context = wait};
    g_autoptr(GArray) openings = owners_find(completion->finder->later.owners, &query);
    if (!openings || openings->len == 0)
        return !openings;

    drop_waiter(completion, openings);
    g_autoptr(PidList) others = owners_at_work(openings);
    if (others->len == 0 || (others->len == 1 && pid_list_at(others, 0) == completion->pid)) {
        name_pipe(completion->cause, wait, "itself");
        return false;
    }
    g_autofree char *commands = command_list(others);
    name_pipe(completion->cause, wait, commands);
    if (is_left_by_zombie(completion, wait, pid_list_at(others, 0)))
        completion->cause->flags |= WAIT_LEFT_OPEN;
    /* Workers read a pipe that is never written, to learn of their parent's death. That is no deadlock. */
    bool needs_other_end = wait->writing || wait->pipe.number == STDIN_FILENO;
    if (others->len == 1)
        cause_set_holder(completion->cause, pid_list_at(others, 0), 0, wait->only_way && needs_other_end);
    return true;
}

static bool complete(const Completion *completion, const void *subject)
{
    const PipeWait *wait = subject;
    if (!wait->relative)
        return search_other_end(completion, wait);
    g_autofree char *command = wait->relative_is_starting ? command_await(completion, wait->relative) : NULL;
    if (command)
        name_pipe(completion->cause, wait, command);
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

static const FollowUp relative_follow_up = {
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
    pid_t relative = relative_at_other_end(inquiry->waiter, &wait);
    g_auto(Command) command = relative ? command_of(relative) : (Command){0};
    cause->kind = WAIT_PIPE;
    if (!command.is_blank || pipe->link[0] == '/')
        name_pipe(cause, &wait, command.text);
    if (command.text) {
        wait.relative = relative;
        wait.relative_is_starting = command.starting;
        cause_set_holder(cause, command.worker, 0, only_way);
        holder_describe(cause, NULL);
    } else if (!wait.writing && pipe->number != STDIN_FILENO) {
        wait.zombie_start_ticks = zombie_start_ticks(inquiry->waiter->tid);
        cause->flags |= wait.zombie_start_ticks ? WAIT_LEFT_OPEN : 0; /* until the search shows otherwise */
    }
    inquiry_follow_up(inquiry, wait.relative ? &relative_follow_up : &search_follow_up, &wait);
}
