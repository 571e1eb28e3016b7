#include "sampler/system_gaps.h"

#include "proc/privileges.h"
#include "proc/process.h"

#include <unistd.h>

/* The kernel gives the first PID namespace this inode number on every machine. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

/* One note for all that root would add. */
static void note_missing_root(const Privileges *own, const Capabilities *capabilities,
                              const SamplerOptions *options, Queue *queue)
{
    bool hides_others = access(process_path(1, "stat").text, R_OK) != 0;
    if (own->yama_scope > 0) {
        queue_note(queue, "access", "Yama withholds the stacks%s; use sudo.",
                   hides_others ? ", and other users are hidden"
                                : " of processes that wallprof did not start");
        return;
    }
    bool misses_running = capabilities->perf_access == PERF_NONE && options->stop_mode == STOP_NEVER;
    queue_note(queue, "access", "No stacks of the kernel%s%s; use sudo.",
               misses_running ? ", of running threads" : "",
               hides_others ? ", and other users are hidden" : " or of other users' processes");
}

void system_note_gaps(const Capabilities *capabilities, const SamplerOptions *options, Queue *queue)
{
    uint64_t namespace = process_namespace(PROC_SELF, "pid");
    if (namespace && namespace != FIRST_PID_NAMESPACE)
        queue_note(queue, "namespace",
                   "Only this PID namespace's processes are seen; run on the host for all.");
    Privileges own = privileges_of_self();
    if (own.uid != 0 && !own.can_ptrace)
        note_missing_root(&own, capabilities, options, queue);
    else
        capabilities_note_gaps(capabilities, options, queue);
}
