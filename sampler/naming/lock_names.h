/* Databases and runtimes build their locks on conditions and semaphores, and then only names can tell. */
#pragma once

#include <stdbool.h>

/* Whether the words of a function's name say that it takes or waits for a lock: `lock_wait`, `LWLockAcquire`,
 * `RawMutex::lock_slow`. In doubt, they do not. */
bool function_name_takes_lock(const char *function);

/* As `sqliteDefaultBusyCallback` does. */
bool function_name_says_busy(const char *function);

bool library_name_is_interpreter(const char *library);
