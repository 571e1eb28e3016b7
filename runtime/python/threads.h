/* The thread states of a process's interpreters. TIDs are those of its own PID namespace. */
#pragma once

#include "runtime/python/objects.h"

typedef struct {
    uint64_t address;
    uint64_t interpreter;
    uint64_t descriptor; /* its pthread_t */
    uint64_t gil;
    pid_t tid;
} PythonThread;

typedef struct PythonThreads PythonThreads;

PythonThreads *python_threads_new(PythonProcess *process);
void python_threads_free(PythonThreads *threads);

/* False if the thread has no state. Of several, it takes one that has frames. */
bool python_threads_find(PythonThreads *threads, pid_t tid, PythonThread *thread);

/* The thread with the state at that address, or with that pthread_t. 0 if there is none. */
pid_t python_threads_tid_of_state(PythonThreads *threads, uint64_t address);
pid_t python_threads_tid_of_descriptor(PythonThreads *threads, uint64_t descriptor);

/* Whether Python has started, but no thread state has ever passed its checks. */
bool python_threads_are_unreadable(PythonThreads *threads);
