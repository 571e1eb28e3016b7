/* A sidecar is another program that a server keeps running beside itself, and is never seen to use: a
 * file watcher, or a script that wakes now and then. What it starts is part of it. */
#pragma once

#include "analysis/idle/history.h"

typedef struct {
    const Process *server; /* NULL if the process is no part of a sidecar */
    uint64_t wait_ns;      /* the mean time between the wake-ups of any part of it */
    bool is_awaited;       /* the server has a thread that waits for it to exit */
} Sidecar;

/* An array by ProcessId, for g_free. */
Sidecar *sidecars_find(const Profile *profile, History *history);

/* The JVM and asyncio have a thread that waits for each child, whether or not the program does. */
bool wait_is_of_reaper(const Wait *wait, const Stack *stack);
