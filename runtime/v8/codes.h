/* The machine code that V8 has generated in its heap. Its builtins and WebAssembly are elsewhere. */
#pragma once

#include "runtime/v8/functions.h"

typedef struct {
    enum {
        V8_CODE_OTHER, /* or none */
        V8_CODE_REGEXP,
        V8_CODE_OPTIMISED,
    } kind;
    const GArray *calls; /* of optimised code: V8Functions, innermost first. NULL if they cannot be read. */
} V8Code;

typedef struct V8Codes V8Codes;

V8Codes *v8_codes_new(V8Heap *heap, V8Functions *functions);
void v8_codes_free(V8Codes *codes);

/* For an address within an instruction. Valid until the next call. */
V8Code v8_codes_at(V8Codes *codes, uint64_t address);
