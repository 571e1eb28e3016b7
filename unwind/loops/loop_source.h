/* Tells where in the source a loop of machine code is written. */
#pragma once

#include "unwind/loops/loop_finder.h"

/* Sets the loop's function, file and lines from the addresses (uint64_t) of some of its instructions, of
 * which there must be one. Its function is the innermost that they are all inlined into. `text` keeps the
 * names. */
void loop_source_find(CodeLoop *loop, Symbolizer *symbolizer, Module *module, const GArray *addresses,
                      GStringChunk *text);
