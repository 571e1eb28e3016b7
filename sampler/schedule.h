/* When the ticks fall: one in each interval of a fixed grid, at a random place in it, so that a program with
 * the same period cannot hide from them. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t origin_ns;
    uint64_t interval_ns;
    uint64_t next_ns;
} Schedule;

/* Sets `next_ns`, for after a tick that began at `tick_ns`. Intervals that have passed are skipped. */
static inline void schedule_advance(Schedule *schedule, uint64_t tick_ns)
{
    uint64_t due = (schedule->next_ns - schedule->origin_ns) / schedule->interval_ns;
    uint64_t current = (tick_ns - schedule->origin_ns) / schedule->interval_ns;
    double place = (double)MAX(due + 1, current) + g_random_double();
    schedule->next_ns = schedule->origin_ns + (uint64_t)(place * (double)schedule->interval_ns);
}
