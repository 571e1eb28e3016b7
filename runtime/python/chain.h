/* One reading of a thread's chain of frames, as quick as can be. If the thread runs, it may be torn. */
#pragma once

#include "runtime/python/objects.h"

typedef struct {
    uint64_t address;
    uint64_t code;
    uint64_t instruction; /* its address; before 3.11, f_lasti */
    uint32_t copy;        /* of the bytecode, where threads have their own */
    bool begins_run;      /* this and the next are as in ScriptFrame */
    uint64_t stack_address;
} PythonFrame;

typedef enum {
    CHAIN_WHOLE,
    CHAIN_TOO_DEEP,
    CHAIN_BROKEN,
} ChainEnd;

/* Replaces `frames` with the PythonFrames of the thread state at `state`, innermost first. */
ChainEnd python_chain_read(const PythonProcess *process, uint64_t state, GArray *frames);

PythonFrame python_parse_frame(const PythonLayout *layout, uint64_t address, const PythonRecord *record);

/* Whether the frame still stands at the same instruction. It takes one read. */
bool python_chain_is_unmoved(const PythonProcess *process, const PythonFrame *frame);
