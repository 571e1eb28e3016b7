#include "sampler/system_gaps.h"

#include "sampler/access/privileges.h"

#include <sys/stat.h>
#include <unistd.h>

/* The kernel gives the first PID namespace this inode number on every machine. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

static bool is_in_pid_namespace(void)
{
    struct stat own;
    return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino != FIRST_PID_NAMESPACE;
}

/* One note for all that root would add. */
static void note_missing_root(const Privileges *own, const Capabilities *capabilities,
                              const SamplerOptions *options, Queue *queue)
{
    bool hides_others = access("/proc/1/stat", R_OK) != 0;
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
    if (is_in_pid_namespace())
        queue_note(queue, "namespace",
                   "Only this PID namespace's processes are seen; run on the host for all.");
    Privileges own = privileges_of_self();
    if (own.uid != 0 && !own.can_ptrace)
        note_missing_root(&own, capabilities, options, queue);
    else
        capabilities_note_gaps(capabilities, options, queue);
}
