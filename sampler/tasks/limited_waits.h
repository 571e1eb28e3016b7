/* Marks the waits that a cgroup's limit on memory or I/O explains, and names the limit in a note. */
#pragma once

#include "sampler/naming/queue.h"

typedef struct LimitedWaits LimitedWaits;

LimitedWaits *limited_waits_new(Queue *queue);
void limited_waits_free(LimitedWaits *waits);

/* For a wait of the process `pid`, whose cause has just been found. */
void limited_waits_mark(LimitedWaits *waits, pid_t pid, Observation *wait);
