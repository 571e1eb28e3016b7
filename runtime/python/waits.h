/* Python builds all of its waits on one kind of semaphore. The frames of its standard library tell them
 * apart. */
#pragma once

#include "unwind/walk/script_stack.h"

/* As InterpreterType's `name_semaphore`. */
bool python_name_semaphore(const void *binary, const ScriptStack *script, const CallStack *native,
                           ScriptObject *object);

/* An asyncio loop always watches the socket pair by which it is woken. */
bool python_watches_own_socket(const ScriptStack *script);
