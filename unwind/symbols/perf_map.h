/* The names that a runtime gives its generated code in /tmp/perf-PID.map: lines of "START SIZE NAME". */
#pragma once

#include "unwind/target/module_private.h"

typedef struct PerfMap PerfMap;

PerfMap *perf_map_new(void);
void perf_map_free(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)

/* Adds the whole lines, each replacing the earlier ones that it overlaps. Returns how many bytes they took.
 */
size_t perf_map_add_lines(PerfMap *map, const char *text, size_t size);

/* Reads what the module's file has gained. False if there is none, or it is not this process's. */
bool perf_map_update(PerfMap *map, const CodeModule *jit);

/* NULL if it has no line. Valid until the map changes. */
const char *perf_map_name_at(const PerfMap *map, uint64_t address);
