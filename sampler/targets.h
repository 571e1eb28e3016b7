/* Chooses the running processes to profile, and checks that we may. */
#pragma once

#include "sampler/sampler.h"

Targets targets_init(void);
void targets_clear(Targets *targets);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Targets, targets_clear)

/* A TID stands for its whole process. */
bool targets_add_pid(Targets *targets, pid_t pid, GError **error);

/* Every process with that name, as `ps` shows it or as its file has it. Fails only if none can be profiled.
 */
bool targets_add_name(Targets *targets, const char *name, GError **error);

/* 0 unless a command was launched. */
pid_t targets_launched_pid(const Targets *targets);
