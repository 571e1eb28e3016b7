/* Runs the command of --exec for each saved file, one at a time. It does so from a process that is forked
 * before any sampling and is not our child, so the command gets the limits and signals that wallprof got, is
 * never taken for a part of a launched target, and cannot hold up the watch. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Hook Hook;

/* Call it before any thread is started. */
Hook *hook_start(const char *command, GError **error);

/* The paths that were sent are still served. */
void hook_free(Hook *hook);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hook, hook_free)

/* Does not wait. */
bool hook_send(Hook *hook, const char *path, GError **error);
