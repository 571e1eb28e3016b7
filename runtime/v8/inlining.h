/* Which functions are running at a place in optimised code, into which others may be inlined. */
#pragma once

#include "runtime/v8/functions.h"

/* Appends copies of the V8Functions, innermost first. `data` is the code's deoptimisation data, and `offset`
 * is within an instruction. False unless all can be read. */
bool v8_inlining_read(V8Heap *heap, V8Functions *functions, const V8Object *code, const V8Object *data,
                      uint64_t offset, GArray *calls);
