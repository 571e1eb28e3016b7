/* Code objects, remembered by address. Python frees them and reuses the address, so each is checked again. */
#pragma once

#include "runtime/python/objects.h"

typedef struct {
    char *function; /* a GRefString, as is the file */
    char *file;
    GBytes *bytecode;
    GBytes *lines;
    uint32_t first_line;
    uint32_t first_traceable; /* in bytes: a frame that has not got there has not begun */
    bool is_generator;        /* or a coroutine */
} PythonCode;

typedef struct PythonCodes PythonCodes;

PythonCodes *python_codes_new(PythonProcess *process);
void python_codes_free(PythonCodes *codes);

/* Begins the reading of a stack. Whatever was returned before is no longer valid. */
void python_codes_begin(PythonCodes *codes, uint64_t now_ns);

/* NULL if no code object is there. */
const PythonCode *python_codes_get(PythonCodes *codes, uint64_t address);
