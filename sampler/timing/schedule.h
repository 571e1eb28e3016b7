/* When the ticks fall: one in each interval of a grid, at a random place in it, so that a program with
 * the same period cannot hide from them. */
#pragma once

#include "base/fd.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t origin_ns;
    uint64_t interval_ns;
    uint64_t slot_ns; /* the start of the interval that the next tick is for */
    uint64_t next_ns;
    unsigned retries;
    GRand *random;
    Fd own_schedstat;
    uint64_t own_delay_ns;
} Schedule;

/* The first tick is due at the origin. Use it from one thread. */
Schedule schedule_start(uint64_t origin_ns, uint64_t interval_ns);
void schedule_clear(Schedule *schedule);

/* Call it just before sleeping. */
void schedule_note_sleep(Schedule *schedule);

/* Whether to tick now. A sampler that had to wait for a CPU gets one just when some program blocks or wakes
 * another, so its samples would pile up there. Such a tick is put off to another random moment. */
bool schedule_is_due(Schedule *schedule, uint64_t now_ns);

/* After a tick. Intervals that have passed are skipped, and so are enough more that ticks take at most half
 * of a CPU. The intervals after the current one are `interval_ns` long. */
void schedule_advance(Schedule *schedule, uint64_t ended_ns, uint64_t cpu_ns, uint64_t interval_ns);
