/* Tells the GIL and RLocks by the futex that their waiters sleep on, and finds their holders. */
#pragma once

#include "runtime/python/threads.h"

typedef struct PythonLocks PythonLocks;

PythonLocks *python_locks_new(PythonProcess *process, PythonThreads *threads);
void python_locks_free(PythonLocks *locks);

/* As InterpreterType's `explain_futex`. */
bool python_locks_explain(PythonLocks *locks, pid_t tid, uint64_t word, uint64_t sp, ScriptLock *lock);
