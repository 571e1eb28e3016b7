/* Whether one cgroup is being held back by its limit on memory or I/O. The kernel does not say which waits a
 * limit causes, so this goes by how the cgroup's counters move between two readings. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    LIMIT_MEMORY, /* most of what it brings in is what the limit has pushed out before */
    LIMIT_READS,  /* it reads about as much as it may */
    LIMIT_WRITES,
    LIMIT_KIND_COUNT,
} LimitKind;

typedef struct LimitGauge LimitGauge;

LimitGauge *limit_gauge_new(const char *folder, bool is_v1);
void limit_gauge_free(LimitGauge *gauge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LimitGauge, limit_gauge_free)

/* The limit that is being hit, as in "memory.max is 64.0 MiB", or NULL. It lives until the next call. The
 * files are read at most five times a second. */
const char *limit_gauge_read(LimitGauge *gauge, LimitKind kind, uint64_t now_ns);

/* The same words for a memory limit that is all but used up, whatever the counters do. The caller frees. */
char *limit_gauge_full_memory(const LimitGauge *gauge);
