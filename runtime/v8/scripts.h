/* The files that V8 has compiled, and where their lines begin. */
#pragma once

#include "runtime/v8/heap.h"

/* Tells a script from one that takes its address later. */
typedef struct {
    uint64_t id;
    uint64_t name;
    uint64_t source;
} V8ScriptKey;

typedef struct V8Scripts V8Scripts;

V8Scripts *v8_scripts_new(V8Heap *heap);
void v8_scripts_free(V8Scripts *scripts);

V8ScriptKey v8_script_key(const V8Object *script);

/* A path, "node:fs" or the like, or "<eval>" for a script with no name. NULL if it cannot be read. The caller
 * frees. */
char *v8_scripts_file(V8Scripts *scripts, const V8Object *script);

/* The line of a position in its source, or 0 if that cannot be read. */
uint32_t v8_scripts_line(V8Scripts *scripts, const V8Object *script, uint32_t position);
