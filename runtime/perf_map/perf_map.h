/* The names that a runtime gives its generated code in /tmp/perf-PID.map: lines of "START SIZE NAME". */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    PERF_MAP_MAX_MIB = 64 /* of memory */
};

typedef struct PerfMap PerfMap;

PerfMap *perf_map_new(void);
void perf_map_free(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)

/* Whether it has dropped its oldest lines to stay within the limit. */
bool perf_map_has_overflowed(const PerfMap *map);

/* Adds the whole lines, each replacing the earlier ones that it overlaps. Returns their size. */
size_t perf_map_add_lines(PerfMap *map, const char *text, size_t size);

/* NULL if it has no line. Valid until the map changes. */
const char *perf_map_name_at(PerfMap *map, uint64_t address);
