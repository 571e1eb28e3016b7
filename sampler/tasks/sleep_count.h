/* Counts the times that a thread goes to sleep. schedstat's runs come with each look, but include those after
 * a preemption. Only `status` tells them apart, which is slow to read, so it is read only when in doubt. */
#pragma once

#include "proc/thread_files.h"

/* It starts zeroed. */
typedef struct {
    bool is_open;
    bool was_asleep;    /* at the last sample */
    uint64_t runs;      /* then */
    uint64_t sleeps;    /* up to then */
    uint64_t own;       /* that our stops cause, and that have yet to be taken off */
    bool has_baseline;  /* `sleeps` is the kernel's figure, but for the guesses */
    unsigned guesses;   /* since `status` was read */
    Switches last_read; /* from `status` */
    double sleep_share; /* of the switches before that */
} SleepCount;

/* Each returns the sleeps since the last sample, the one under way included. The first reads `status` if it
 * has to. The second takes what the caller has just read from it, or NULL if the thread has not left its CPU.
 */
uint32_t sleep_count_blocked(SleepCount *count, ThreadFiles *files, uint64_t runs);
uint32_t sleep_count_running(SleepCount *count, const Switches *switches, uint64_t runs);
