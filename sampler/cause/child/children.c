#include "sampler/cause/child/children.h"

#include "proc/descriptor.h"
#include "proc/pid_map.h"
#include "proc/process.h"
#include "sampler/cause/child/command.h"
#include "sampler/cause/child/shell.h"
#include "sampler/cause/child/spawn.h"
#include "sampler/cause/common/holder.h"

#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    enum {
        AWAIT_EXIT,  /* of `id` */
        AWAIT_EXEC,  /* of `id` */
        AWAIT_GROUP, /* any child in the process group `id` */
        AWAIT_ANY,
    } event;
    pid_t id;
    pid_t starting; /* the child, if it cannot yet tell what it will run */
} ChildWait;

static void look(const Inquiry *inquiry, const void *subject);

static bool complete(const Completion *completion, const void *subject)
{
    const ChildWait *wait = subject;
    Cause *cause = completion->cause;
    char *text = wait->starting ? command_await(completion, wait->starting) : NULL;
    if (text)
        cause_set_resource(cause, text);
    return false;
}

static const FollowUp follow_up = {
    .subject_size = sizeof(ChildWait),
    .look = look,
    .longest_pause_ns = 100 * NS_PER_MS,
    .complete = complete,
};

static void name_child(const Inquiry *inquiry, ChildWait *wait, pid_t child)
{
    g_auto(Command) command = command_of(child);
    if (!command.text)
        return;
    char *text = NULL;
    if (command.unclear && wait->event == AWAIT_EXEC)
        text = spawn_command(inquiry);
    else if (command.unclear && wait->event == AWAIT_EXIT && strcmp(command.text, "sh") == 0)
        text = spawn_system_command(inquiry);
    if (!text && command.starting)
        wait->starting = child;
    /* Before its exec, a child has only its parent's name. */
    if (!text && !(command.unclear && wait->event == AWAIT_EXEC))
        text = g_steal_pointer(&command.text);

    cause_set_resource(inquiry->cause, text);
    cause_set_holder(inquiry->cause, command.worker, 0, true);
    holder_describe(inquiry->cause, NULL);
}

static PidList *awaited_children(const Inquiry *inquiry, const ChildWait *wait)
{
    PidList *children = process_children(inquiry->waiter->pid);
    for (unsigned i = children && wait->event == AWAIT_GROUP ? children->len : 0; i-- > 0;)
        if (getpgid(pid_list_at(children, i)) != wait->id)
            g_array_remove_index(children, i);
    return children;
}

static void look(const Inquiry *inquiry, const void *subject)
{
    ChildWait wait = *(const ChildWait *)subject;
    wait.starting = 0;
    inquiry->cause->kind = WAIT_CHILD;
    if (wait.event == AWAIT_EXIT || wait.event == AWAIT_EXEC) {
        name_child(inquiry, &wait, wait.id);
    } else {
        g_autoptr(PidList) children = awaited_children(inquiry, &wait);
        if (children && children->len == 1)
            name_child(inquiry, &wait, pid_list_at(children, 0));
        else if (children)
            cause_set_resource(inquiry->cause, command_list(children));
    }
    inquiry_follow_up(inquiry, &follow_up, &wait);
}

static pid_t translate(const Inquiry *inquiry, pid_t inner)
{
    return pid_map_translate(inquiry->finder->tick.pids, inquiry->waiter->tid, inner);
}

static void await_group(const Inquiry *inquiry, pid_t inner)
{
    pid_t group = inner ? translate(inquiry, inner) : getpgid(inquiry->waiter->pid);
    look(inquiry, &(ChildWait){.event = AWAIT_GROUP, .id = group});
}

void children_wait4(const Inquiry *inquiry)
{
    pid_t id = (pid_t)inquiry_argument(inquiry, 0);
    if (id > 0)
        look(inquiry, &(ChildWait){.event = AWAIT_EXIT, .id = translate(inquiry, id)});
    else if (id == -1)
        look(inquiry, &(ChildWait){.event = AWAIT_ANY});
    else if (id != INT_MIN)
        await_group(inquiry, -id);
}

void children_waitid(const Inquiry *inquiry)
{
    pid_t id = (pid_t)inquiry_argument(inquiry, 1);
    switch ((idtype_t)inquiry_argument(inquiry, 0)) {
    case P_PID:
        look(inquiry, &(ChildWait){.event = AWAIT_EXIT, .id = translate(inquiry, id)});
        break;
    case P_PGID:
        await_group(inquiry, id);
        break;
    case P_ALL:
        look(inquiry, &(ChildWait){.event = AWAIT_ANY});
        break;
    default:
        children_pidfd(inquiry, id);
    }
}

void children_pidfd(const Inquiry *inquiry, int number)
{
    g_autofree char *info = descriptor_info(inquiry->waiter->tid, number);
    uint64_t pid;
    if (info && proc_parse_field(info, "Pid:", 10, &pid))
        look(inquiry, &(ChildWait){.event = AWAIT_EXIT, .id = (pid_t)pid});
}

void children_vfork(const Inquiry *inquiry)
{
    inquiry->cause->kind = WAIT_CHILD;
    g_autoptr(PidList) children = process_children_of_thread(inquiry->waiter->tid);
    /* Anywhere else in the call, the newest child is still an earlier one. */
    if (children->len > 0 && (!inquiry->waiter->wchan || process_waits_for_child(inquiry->waiter->tid)))
        look(inquiry, &(ChildWait){.event = AWAIT_EXEC, .id = pid_list_at(children, children->len - 1)});
    /* A child has no command line before it exists, nor in the middle of its exec. */
    if (!inquiry->cause->resource)
        cause_set_resource(inquiry->cause, spawn_command(inquiry));
}

void children_clone(const Inquiry *inquiry)
{
    if (inquiry_argument(inquiry, 0) & CLONE_VFORK)
        children_vfork(inquiry);
}

void children_clone3(const Inquiry *inquiry)
{
    uint64_t flags;
    if (inquiry_read(inquiry, inquiry_argument(inquiry, 0), &flags, sizeof flags) && (flags & CLONE_VFORK))
        children_vfork(inquiry);
}

void children_sigsuspend(const Inquiry *inquiry)
{
    /* A server's master process sits in the same call with its workers, and is not waiting for them. */
    g_autofree char *path = process_link(inquiry->waiter->tid, "exe");
    g_autofree char *name = g_path_get_basename(path ? path : "");
    if (!shell_is_shell(name) && strcmp(name, "timeout") != 0)
        return;
    g_autoptr(PidList) children = process_children_of_thread(inquiry->waiter->tid);
    if (children->len == 0)
        return;
    if (!shell_is_shell(name))
        inquiry->cause->flags |= WAIT_TIMED;
    look(inquiry, &(ChildWait){.event = AWAIT_ANY});
}
