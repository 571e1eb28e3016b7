/* What a task awaits, told by the innermost functions of its chain. */
#pragma once

#include "runtime/python/attributes.h"

/* The first local variables of a frame, which are its arguments. */
typedef struct {
    uint64_t values[2];
} FrameArguments;

/* `arguments` has one for each of the task's frames. `future` is the name of the type of what it awaits. */
void asyncio_explain_wait(PythonProcess *process, const FrameArguments *arguments, const char *future,
                          SuspendedTask *task);
