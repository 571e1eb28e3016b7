/* Tells the GIL, RLocks and Thread.join among the futexes that threads sleep on, and finds their holders. */
#pragma once

#include "runtime/python/stack.h"
#include "runtime/python/threads.h"

typedef struct PythonLocks PythonLocks;

PythonLocks *python_locks_new(PythonProcess *process, PythonThreads *threads, PythonStacks *stacks);
void python_locks_free(PythonLocks *locks);

/* As InterpreterType's `explain_futex`. */
bool python_locks_explain(PythonLocks *locks, pid_t tid, uint64_t word, uint64_t sp, ScriptLock *lock);
