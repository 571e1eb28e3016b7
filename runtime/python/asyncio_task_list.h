/* Finds the tasks of asyncio in the main interpreter. */
#pragma once

#include "runtime/python/objects.h"

typedef struct AsyncioTasks AsyncioTasks;

AsyncioTasks *asyncio_tasks_new(PythonProcess *process);
void asyncio_tasks_free(AsyncioTasks *tasks);

/* Lists them anew, and returns how many there are. */
size_t asyncio_tasks_list(AsyncioTasks *tasks);

/* Whether the list has left some out, as there were too many. */
bool asyncio_tasks_are_too_many(const AsyncioTasks *tasks);

/* The members of a Task that matter, in the order in which every version has them. */
typedef struct {
    uint64_t future; /* that it awaits, or 0 */
    uint64_t coroutine;
    uint64_t name;
    uint64_t context;
} AsyncioTask;

/* Returns where those lie, or 0 if that task is gone. */
uint64_t asyncio_tasks_read(AsyncioTasks *tasks, size_t index, AsyncioTask *task);
