/* The kernel's catalogue of trace events, reached without changing anyone's mounts. */
#pragma once

#include "base/fd.h"

#include <stdint.h>

/* Its top directory: the mounted one, or else a mount that is attached nowhere and ends with the descriptor.
 */
Fd tracefs_open(GError **error);

/* The whole file, or NULL and errno. */
char *tracefs_read(Fd tracefs, const char *path);

/* The number that perf knows an event by, or 0 if there is no such event. */
uint64_t tracefs_event_id(Fd tracefs, const char *group, const char *name);
