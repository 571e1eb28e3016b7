/* Whether a process can be profiled by this user. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

bool target_check(pid_t pid, GError **error);

/* Fails with the reason for which the kernel gave `error_number`. */
bool target_check_refuse(pid_t pid, int error_number, GError **error);
