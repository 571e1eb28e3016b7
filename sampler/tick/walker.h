/* Copies and walks threads' stacks, with buffers that are reused. The thread's process must have its memory.
 */
#pragma once

#include "sampler/tasks/task_table.h"

typedef struct Walker Walker;

Walker *walker_new(void);
void walker_free(Walker *walker);

/* Copies from `start` to where the thread's stack is expected to end. Valid until the next copy. */
StackCopy walker_copy(Walker *walker, const LiveThread *thread, uint64_t start);

/* The same with no stack pointer: the part that the thread's known stacks have used, if any. */
StackCopy walker_copy_recent(Walker *walker, const LiveThread *thread);

/* For a thread that is blocked. If `*read_live` is set, the stack holds only if the thread has not run. */
CallStack *walker_walk(Walker *walker, LiveThread *thread, const Registers *registers, const StackCopy *copy,
                       bool *read_live);

/* For a thread that has gone on. Frames beyond the copy are kept only if they are seen to stay put. */
CallStack *walker_walk_behind(Walker *walker, LiveThread *thread, const Registers *registers,
                              const StackCopy *copy);

/* For a thread in a system call, with no registers. NULL unless the copy leaves no doubt. */
CallStack *walker_search_syscall(Walker *walker, const LiveThread *thread, const StackCopy *copy);
