/* Finds the loops around sampled addresses, and the source lines that they come from. Each function is
 * decoded once, and a loop's lines are looked up when it is first asked for. It belongs to the symbolizer's
 * thread. */
#pragma once

#include "unwind/symbols/symbolizer.h"

typedef struct CodeLoop CodeLoop;
struct CodeLoop {
    const CodeLoop *parent;
    uint64_t address;     /* of its head */
    const char *function; /* in which it is written, inlined or not */
    const char *file;     /* NULL if unknown */
    uint32_t first_line;
    uint32_t last_line;
};

typedef struct LoopFinder LoopFinder;

/* NULL if there is no decoder for this CPU. */
LoopFinder *loop_finder_new(Symbolizer *symbolizer);
void loop_finder_free(LoopFinder *finder);
void loop_finder_forget_module(LoopFinder *finder, const CodeModule *module);

/* The innermost loop that holds the address, or NULL. It lives until its module is forgotten. This calls
 * symbolizer_frames, which ends the life of its last answer. */
const CodeLoop *loop_finder_at(LoopFinder *finder, ModuleAddress code);
