/* Tells where in the source a loop of machine code is written. */
#pragma once

#include "unwind/loops/loop_finder.h"

/* One of a loop's instructions. */
typedef struct {
    uint64_t address;
    uint64_t last_return; /* the address of the nearest return that is laid out before it, or 0 */
} LineProbe;

/* Sets the loop's function, file and lines from one or more Probes. Its function is the innermost that they
 * are all inlined into. Without lines it is named after the function's `entry`. `text` keeps the names. */
void loop_source_find(CodeLoop *loop, Symbolizer *symbolizer, ModuleAddress entry, const GArray *probes,
                      GStringChunk *text);
