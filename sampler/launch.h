/* Starts the command to profile. It is forked before wallprof changes anything about itself, and so inherits
 * just what it would from the shell. It is never traced for being ours. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct Launch Launch;

/* Forks, but holds the child back from its exec. Call it while the process has one thread. */
Launch *launch_prepare(char **command, GError **error);

/* A child that was never started exits; one that was is left running. */
void launch_free(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)

/* Returns once the exec is done. */
bool launch_start(Launch *launch, GError **error);

pid_t launch_pid(const Launch *launch);

/* Makes wallprof the parent of the command's orphans, which is what proves their descent. False if others
 * could become its children too. Each SIGCHLD then calls for launch_reap_orphans. */
bool launch_adopt_orphans(Launch *launch);
void launch_reap_orphans(pid_t command_pid);

/* Ask once the command has exited: every descendant that lives is then an orphan, or descends from one. */
bool launch_has_orphans(pid_t command_pid);

/* Waits for its exit, for at most `timeout_ms` unless that is negative. The status is as a shell gives it.
 * SIGCHLD must be blocked. */
bool launch_wait(Launch *launch, int timeout_ms, int *status);
