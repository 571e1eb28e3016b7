/* The names that a runtime gives its generated code in /tmp/perf-PID.map: lines of "START SIZE NAME". */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef GTree PerfMap;
PerfMap *perf_map_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, g_tree_unref)

/* Adds the whole lines, each replacing the earlier ones that it overlaps. Returns their size. */
size_t perf_map_add_lines(PerfMap *map, const char *text, size_t size);

/* NULL if it has no line. Valid until the map changes. */
const char *perf_map_name_at(PerfMap *map, uint64_t address);
