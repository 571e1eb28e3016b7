/* What a function is called, and where it is written. V8 keeps that in a SharedFunctionInfo, which all
 * closures of one piece of source have in common. */
#pragma once

#include "runtime/v8/heap.h"

/* The file of V8's own functions, such as Array's `map`, and of those that Node writes in C++. */
#define V8_BUILTIN_FILE "<builtin>"

/* The texts are GRefStrings. */
typedef struct {
    char *name;
    char *file;
    uint32_t line;    /* its first; 0 if unknown */
    bool is_internal; /* as in ScriptFrame */
} V8Function;

V8Function v8_function_copy(const V8Function *function);
void v8_function_clear(V8Function *function);

typedef struct V8Functions V8Functions;

V8Functions *v8_functions_new(V8Heap *heap);
void v8_functions_free(V8Functions *functions);

/* NULL unless all of it can be read. Valid until the next call. */
const V8Function *v8_functions_get(V8Functions *functions, const V8Object *shared);
