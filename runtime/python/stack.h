/* A thread's Python frames, with their names and lines. A running thread changes them while they are read, so
 * they are read several times, and only the outer frames on which readings agree are kept. */
#pragma once

#include "runtime/python/chain.h"

typedef struct PythonStacks PythonStacks;

PythonStacks *python_stacks_new(PythonProcess *process);
void python_stacks_free(PythonStacks *stacks);

/* As InterpreterType's `read_frames`, for the thread state at `state`. */
ScriptExtent python_stacks_read(PythonStacks *stacks, uint64_t state, bool is_still, GArray *frames);

/* After a reading that was not SCRIPT_NONE: the `self` of the outermost frame, if that is of this method in a
 * file whose path ends so. Else 0. */
uint64_t python_stacks_root_self(PythonStacks *stacks, const char *file, const char *method);

/* The same for the innermost frame of the blocked thread with that state, and any of `methods`, which ends
 * with NULL. It reads the frames anew. */
uint64_t python_stacks_top_self(PythonStacks *stacks, uint64_t state, const char *file,
                                const char *const *methods);

/* Whether threads that stood still have had frames, but never one that passed its checks. */
bool python_stacks_are_unreadable(const PythonStacks *stacks);

/* For frames that are on no thread. Each call of the first ends the life of the text that the second gave,
 * which is false if the frame makes no sense. */
void python_stacks_begin(PythonStacks *stacks);
bool python_stacks_name(PythonStacks *stacks, const PythonFrame *frame, ScriptFrame *named);
