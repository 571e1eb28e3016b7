/* A thread's interpreted frames, which travel beside its native stack and are merged with it when both are
 * named. It never changes, so threads share it by reference. */
#pragma once

#include "unwind/walk/call_stack.h"

typedef struct ScriptStack {
    CodeModule *interpreter;
    ScriptExtent extent;
    /* How many of the outermost frames are known to be of the native stack's moment. */
    size_t paired;
    size_t count;
    ScriptFrame frames[]; /* innermost first */
} ScriptStack;

/* All of it counts as paired. NULL if there are no frames. */
ScriptStack *script_stack_new(CodeModule *interpreter, const ScriptFrame *frames, size_t count,
                              ScriptExtent extent);

/* One with no frames, for a native stack whose interpreted frames were missed. NULL if it has no evaluator.
 */
ScriptStack *script_stack_missed(const CallStack *native);

/* Both take NULL. */
ScriptStack *script_stack_ref(ScriptStack *script);
void script_stack_unref(ScriptStack *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptStack, script_stack_unref)

const char *script_stack_language(const ScriptStack *script);

/* For a thread that waits on a semaphore: which of its interpreter's objects that is. False if unknown. */
bool script_stack_name_semaphore(const ScriptStack *script, const CallStack *native, ScriptObject *object);

/* As InterpreterType's `watches_own_socket`. */
bool script_stack_watches_own_socket(const ScriptStack *script);

/* For a native stack that was taken between two reads of a running thread: a copy of the first, paired as far
 * as the other agrees with it. `other` may be NULL. */
ScriptStack *script_stack_confirmed(const ScriptStack *script, const ScriptStack *other);

/* Sets `hosts[i]` to the index of the native frame that evaluates frame i, or to the native count if that
 * lies beyond the end of the native stack. Returns how many of the outermost frames are certain to belong
 * there; the others get the host of the last of those. */
size_t script_stack_place(const ScriptStack *script, const CallStack *native, size_t *hosts);
