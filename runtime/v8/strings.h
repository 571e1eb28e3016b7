/* V8's strings, in any of their shapes: flat, external, joined, sliced or forwarded. */
#pragma once

#include "runtime/v8/heap.h"

/* Copies `count` units, from the one at `start`. False unless all can be read. */
bool v8_string_copy(V8Heap *heap, uint64_t string, uint32_t start, uint32_t count, uint16_t *units);

/* As UTF-8, cut to a path's length, or NULL. The caller frees. */
char *v8_string_text(V8Heap *heap, uint64_t string);
