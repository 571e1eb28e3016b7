/* In Go's HTTP client the caller waits on a channel, while a goroutine of the connection waits on the socket.
 * So one group of goroutines has the program's line, and another the upstream. */
#pragma once

#include "analysis/tables/task_groups.h"

/* Where their numbers show that such TaskGroups are the same calls, the callers get the socket as their
 * wait, and the readers become idle. */
void go_calls_join(GArray *groups);
