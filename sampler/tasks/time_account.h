/* One thread's account of time: what the scheduler has booked since each sample, and the two ends of its
 * life, which no tick sees. It only does arithmetic. */
#pragma once

#include "proc/parsers.h"
#include "recording/event.h"
#include "sampler/tasks/sleep_count.h"

/* What /proc said at one moment. */
typedef struct {
    uint64_t time_ns;
    ProcSchedstat schedstat;
    uint64_t user_ticks;
    uint64_t system_ticks;
} TimeReading;

/* It starts zeroed, but for `born_ns`. */
typedef struct {
    /* The estimated birth of a thread that is new since the last tick, until its first sample. */
    uint64_t born_ns;
    bool is_as_found; /* it was there at the start, and has had no second sample */
    bool is_open;     /* time is passing: it has a sample, and that was not SAMPLE_GONE */
    SampleState state;
    TimeReading last;     /* at its last sample */
    uint64_t seen_ns;     /* when it was last known to be as that sample says */
    uint64_t recent_runs; /* between its last two samples */
    double busy_share;    /* of its recent time, spent running */
    uint64_t held_ns;     /* since its last sample, by our stops, which the scheduler takes for sleep */
    SleepCount sleeps;
    uint64_t read_bytes; /* when it was last seen waiting for storage, or 0 */
} TimeAccount;

/* Whether the thread was blocked or woken, and has not had a CPU since. */
bool time_account_is_still(const TimeAccount *account, const ProcSchedstat *now);

/* Begins a sample with its time and deltas. */
SampleEvent time_account_enter(TimeAccount *account, const TimeReading *now, SampleState state);

/* The SAMPLE_GONE that closes the account. The thread is taken to have gone on as it was last seen. */
SampleEvent time_account_close(TimeAccount *account, uint64_t time_ns);
