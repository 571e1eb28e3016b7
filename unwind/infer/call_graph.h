/* Which calls can lead to a function, as far as the machine code shows. Calls through pointers show nothing.
 */
#pragma once

#include "unwind/cpu/code.h"
#include "unwind/target/address_space.h"

enum {
    MAX_TAIL_CALLED = 12
};

/* A function in one process. */
typedef struct {
    CodeModule *module; /* NULL for none */
    uint64_t bias;
    CodeRange range; /* in the module */
} CodeFunction;

CodeFunction call_graph_function_at(AddressSpace *space, uint64_t address);

static inline bool function_equal(const CodeFunction *a, const CodeFunction *b)
{
    return a->module == b->module && a->range.start == b->range.start;
}

/* The functions that may be running in the frame that a call of `entry` makes: its own, and those that it
 * reaches by tail calls. Returns their number. */
size_t call_graph_occupants(AddressSpace *space, uint64_t entry, CodeFunction occupants[MAX_TAIL_CALLED]);

/* The return addresses, in its module, of the calls in `caller` that may put `callee` in the next frame. The
 * module's rules own the array. */
const GArray *call_graph_calls(AddressSpace *space, const CodeFunction *caller, const CodeFunction *callee);

/* The same in the whole process, as its addresses. NULL if it has generated code, or too much code to read.
 */
GArray *call_graph_all_calls(AddressSpace *space, const CodeFunction *callee);
