/* wallprof's own limits on descriptors, memory and threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Fails if they leave too little room to sample at all. It changes nothing, so a command can still inherit
 * them. */
bool resource_limits_check(GError **error);

/* Whether there can be one more thread. Call it only once any command has been forked. */
bool resource_limits_check_threads(GError **error);

/* Raises them as far as they go. Returns how many more descriptors can be opened. */
long resource_limits_raise(void);

/* The limit on address space or data, whichever is lower. 0 if there is none. */
uint64_t resource_limits_memory(void);
