/* Chooses the running processes to profile, and checks that we may. */
#pragma once

#include "sampler/sampler.h"

Targets targets_init(void);
void targets_clear(Targets *targets);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Targets, targets_clear)

/* A TID stands for its whole process. */
bool targets_add_pid(Targets *targets, pid_t pid, GError **error);

/* Every process with that name, as `ps` shows it or as its file has it. Fails if none can be profiled, or if
 * there is none and names are not followed. */
bool targets_add_name(Targets *targets, const char *name, GError **error);

/* Whatever is in the cgroups now. Fails only if there are processes, and none can be profiled. */
bool targets_add_members(Targets *targets, GError **error);

/* Whether more processes may come when all have exited. */
bool targets_are_open_ended(const Targets *targets);

/* 0 unless a command was launched. */
pid_t targets_launched_pid(const Targets *targets);
