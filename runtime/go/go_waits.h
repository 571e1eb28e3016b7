/* What a parked goroutine waits for. Its innermost functions tell the kind of thing, and its memory which. */
#pragma once

#include "runtime/go/go_list.h"
#include "unwind/target/task_reader.h"

typedef struct GoWaitType GoWaitType;

/* For a function of the runtime or of package sync in which goroutines wait; else NULL. */
const GoWaitType *go_wait_type(const char *function);

/* Sets `awaits`, `reason`, `address` and `descriptor`. `type` may be NULL. `locals` is a copy of the
 * goroutine's innermost few frames. */
void go_wait_explain(const GoProcess *process, const Goroutine *goroutine, const GoWaitType *type,
                     Cursor locals, SuspendedTask *task);
