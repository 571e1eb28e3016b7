/* A pool whose threads take turns to wait for work: one waits with a lock held, and the rest queue for it. */
#pragma once

#include "analysis/idle/history.h"

typedef struct {
    const Stack *lock;
    const Stack *wait;
} Turns;

/* Zeroed if the process's longest wait for a lock is not of that shape. A lock that is held across a wait for
 * a result has the same shape, so this alone does not show that the pool is idle. */
Turns turns_find(History *history, const Process *process);
