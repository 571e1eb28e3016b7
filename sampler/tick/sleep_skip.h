/* Spares the tick a read for each of a process's long sleepers. The process's CPU clock is the sum of its
 * threads' running times, so if the active threads explain all of it, no sleeper has run. */
#pragma once

#include "sampler/tasks/task_table.h"

typedef struct {
    uint64_t time_ns;
    bool all_slept;
    bool is_exact;           /* no active thread's time moved while the clock was read */
    uint64_t unexplained_ns; /* the clock, less the active threads and the sleepers' last known times */
    guint sleepers;
} SleepSkipCheck;

bool sleep_skip_is_long_sleeper(const LiveThread *thread, uint64_t now_ns);
void sleep_skip_note_company(LiveProcess *process, guint process_count);

/* Whether this look need not ask if a thread that has not run has been woken: never among many long sleepers,
 * and only on some looks after a second's sleep. The scheduler books the delay in any case. */
bool sleep_skip_spares_state(const LiveThread *thread, uint64_t now_ns);

/* A zeroed check skips nobody. `part` is the share of the threads that this tick visits. */
SleepSkipCheck sleep_skip_check(LiveProcess *process, uint64_t now_ns, double part);
bool sleep_skip_allows(const SleepSkipCheck *check, const LiveThread *thread, uint64_t look);

/* How many of the process's first threads this look is for. */
static inline guint sleep_skip_threads_to_visit(const LiveProcess *process)
{
    return process->looks_without_sleepers ? process->awake_count : process->threads->len;
}

/* After the visits, with a zeroed check if some threads had no turn. If no sleeper had run after all, what
 * was unexplained belongs to threads that have exited. Even the clock costs time for each thread, so hundreds
 * that have all slept for long are left out of the next few looks. */
void sleep_skip_end_look(const SleepSkipCheck *check, LiveProcess *process);

/* Until when a process that has just been visited may be passed over. That is while all its threads sleep,
 * and for a small part of the time that they have slept. It blurs a wake-up, so only `-a` affords it. */
uint64_t sleep_skip_next_look_ns(const LiveProcess *process, uint64_t now_ns);
