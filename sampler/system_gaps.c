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
static void note_missing_root(const Privileges *own, const Means *means, const SamplerOptions *options,
                              Journal *journal)
{
    bool hides_others = access("/proc/1/stat", R_OK) != 0;
    if (own->yama_scope > 0) {
        journal_note(journal, "access", "Yama withholds the stacks%s; use sudo.",
                     hides_others ? ", and other users are hidden"
                                  : " of processes that wallprof did not start");
        return;
    }
    bool misses_running = means->perf_access == PERF_NONE && options->stop_mode == STOP_NEVER;
    journal_note(journal, "access", "No stacks of the kernel%s%s; use sudo.",
                 misses_running ? ", of running threads" : "",
                 hides_others ? ", and other users are hidden" : " or of other users' processes");
}

void system_note_gaps(const Means *means, const SamplerOptions *options, Journal *journal)
{
    if (is_in_pid_namespace())
        journal_note(journal, "namespace",
                     "Only this PID namespace's processes are seen; run on the host for all.");
    Privileges own = privileges_of_self();
    if (own.uid != 0 && !own.can_ptrace)
        note_missing_root(&own, means, options, journal);
    else
        means_note_gaps(means, options, journal);
}
