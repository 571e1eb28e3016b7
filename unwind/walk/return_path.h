/* An unwind rule for code that has none, found by following its instructions until they return. */
#pragma once

#include "unwind/cpu/instruction.h"
#include "unwind/walk/frame.h"

typedef struct {
    enum {
        VALUE_UNKNOWN,
        VALUE_SUM,    /* a register as it is now, plus an offset */
        VALUE_STORED, /* the word at that sum */
    } kind;
    unsigned base;
    int64_t offset;
} Value;

/* The registers after the return. */
typedef struct {
    Value registers[REGISTER_CAPACITY];
} ReturnPath;

/* A module's code. A hot function is followed from many of its instructions, so each is decoded only once. */
typedef struct {
    Code code;
    Decoder *decoder;
    GHashTable *instructions; /* an address to its Instruction */
} CodeListing;

/* `after_call` says that `address` is a return address. False if no path is sure to return. */
bool return_path_find(ReturnPath *path, const CodeListing *listing, uint64_t address, bool after_call);

/* For code that never returns: follows it from its function's start to `address`, and undoes that. */
bool return_path_retrace(ReturnPath *path, const CodeListing *listing, uint64_t function_start,
                         uint64_t address);

/* The same by a short way without calls or computed jumps, which leaves no doubt. */
bool return_path_retrace_plainly(ReturnPath *path, const CodeListing *listing, uint64_t function_start,
                                 uint64_t address);

/* For a CPU with a link register: succeeds only if the code runs straight on to a return or a tail call. */
bool return_path_find_in_epilogue(ReturnPath *path, const CodeListing *listing, uint64_t address);

/* For generated code: succeeds only if the next few instructions return or set up a frame pointer, which is
 * when the frame pointer is not yet, or no longer, this function's. */
bool return_path_find_near(ReturnPath *path, Decoder *decoder, const Code *code, uint64_t address);

/* The rule for a function with a frame pointer. */
ReturnPath return_path_by_frame_pointer(void);

StepResult return_path_step(const ReturnPath *path, StackMemory *stack, const StepFrame *frame,
                            StepFrame *caller);
