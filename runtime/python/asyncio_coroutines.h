/* Follows a suspended task's chain of awaits. */
#pragma once

#include "runtime/python/asyncio_task_list.h"
#include "runtime/python/stack.h"

/* As TaskReaderType.read_slot. The frames' text is valid until `stacks` is next used. */
bool asyncio_read_task(PythonProcess *process, PythonStacks *stacks, AsyncioTasks *tasks, size_t index,
                       SuspendedTask *task);
