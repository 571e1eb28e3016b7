/* Once a function is compiled, its name and place are in its ScopeInfo, after a varying number of others. */
#pragma once

#include "runtime/v8/heap.h"

typedef struct {
    uint64_t name;          /* these two are strings, or anything else if it has none */
    uint64_t inferred_name; /* from what it is assigned to, as in "exports.handle" */
    uint32_t position;      /* in the script's source */
} V8Scope;

/* For the scope of a function, and not of a whole script or module. */
bool v8_scope_read(V8Heap *heap, const V8Object *scope_info, V8Scope *scope);
