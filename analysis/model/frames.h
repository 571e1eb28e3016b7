/* Tells the frames that say something about a program from those that every program has. */
#pragma once

#include "analysis/model/profile.h"

/* Python's global interpreter lock, as a resource. Where the interpreter was not read, it is known by the
 * variable that holds it, which has no other conditions. */
#define PYTHON_GIL "GIL|_PyRuntime*"

/* `patterns` is a list like "futex_*|schedule": whole names, each of which may begin or end with a star. */
bool name_matches(const char *name, const char *patterns);

/* These work out Frame.origin, and then Frame.wrapper. */
Origin frame_origin(const Frame *frame);
bool frame_is_wrapper(const Frame *frame);

/* Without template arguments and parameters: "std::vector<>::push_back". */
char *short_function_name(const char *function);

/* Its function; but its module for generated code with no name, where each address would pass for a function.
 */
const char *frame_function_key(const Frame *frame);

/* The stack from the program's own innermost frame outwards; all of it, if it has no such frame. Under an
 * interpreter that is Stack.script. */
const Stack *stack_own_code(const Stack *stack);

/* From the nearest frame of its own code whose name tells a reader something, among the innermost `frames`.
 * NULL if there is none before an interpreter's loop. */
const Stack *stack_telling_code(const Stack *stack, uint32_t frames);

/* The wrapper that the program's own innermost frame called, or NULL. */
const Frame *stack_library_call(const Stack *stack);

/* Only where the interpreter was read, which makes it a lock. Takes NULL. */
bool wait_is_for_gil(const Wait *wait);

/* Whether an event loop of asyncio is among its callers. */
bool stack_is_in_asyncio(const Stack *stack);

/* Whether any of its frames is of that function. */
bool stack_has_function(const Stack *stack, const char *function);

/* Whether the thread's own runtime has stopped it, as for a collection. */
bool wait_is_pause(const Wait *wait);

/* A sleep of a thread whose last failed call was a connect. That may have been long ago. */
bool wait_follows_failed_connect(const Wait *wait);

/* Whether the two have the same functions and lines, whatever their addresses. */
bool stack_same_lines(const Stack *a, const Stack *b);

/* The stack without its innermost frames that only say how the kernel sleeps. */
const Stack *kernel_stack_reason(const Stack *kernel_stack);

/* The kernel function that best names a wait, or empty. */
const char *kernel_wait_name(const Stack *kernel_stack, const Wait *wait);

/* False for the kinds of wait whose kernel function only repeats the system call. */
bool kernel_wait_is_telling(const Wait *wait);
