#include "sampler/command_end.h"

#include "proc/listing.h"
#include "sampler/targets.h"

#include <sys/wait.h>

bool command_end_has_come(const Targets *targets)
{
    siginfo_t info = {0};
    return targets->is_launched &&
           waitid(P_PID, targets_launched_pid(targets), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid != 0 && info.si_code != CLD_TRAPPED;
}

bool command_end_left_daemons(const Targets *targets, const TaskTable *tasks)
{
    /* A daemon that forks twice may not be in the task table yet. */
    if (targets->adopts_orphans)
        return launch_has_orphans(targets_launched_pid(targets));
    for (guint i = 0; i < tasks->processes->len; i++)
        if (listing_is_staying(((const LiveProcess *)tasks->processes->pdata[i])->pid))
            return true;
    return false;
}

void command_end_note_daemons(const TaskTable *tasks, bool awaits_daemons)
{
    const LiveProcess *eldest = NULL;
    for (guint i = 0; i < tasks->processes->len; i++) {
        const LiveProcess *process = tasks->processes->pdata[i];
        if (!task_table_process(tasks, process->parent_pid) && listing_is_staying(process->pid) &&
            (!eldest || process->start_ticks < eldest->start_ticks))
            eldest = process;
    }
    if (eldest)
        queue_note(tasks->queue, "daemons", "The command has exited and left %s (pid %d) running%s.",
                   eldest->name, eldest->pid,
                   awaits_daemons ? "" : "; with -d DURATION, the recording goes on while that lives");
}
