#include "sampler/tasks/time_account.h"

#include <glib.h>

bool time_account_is_still(const TimeAccount *account, const ProcSchedstat *now)
{
    /* A kernel that keeps no statistics says 0 runs for ever. */
    return account->is_open && account->state != SAMPLE_RUNNING && now->runs > 0 &&
           now->runs == account->last.schedstat.runs;
}

static uint64_t growth(uint64_t before, uint64_t after)
{
    return after > before ? after - before : 0;
}

/* Books a stretch that the scheduler was not asked about, in the state of the sample beside it. */
static void estimate(SampleEvent *sample, SampleState state, const ProcSchedstat *life, uint64_t duration_ns)
{
    if (state != SAMPLE_RUNNING) {
        *(state == SAMPLE_BLOCKED ? &sample->still_ns : &sample->runnable_ns) = duration_ns;
        return;
    }
    sample->flags |= SAMPLE_NEVER_SLEPT;
    if (life->runs == 0) /* any figure would pass for the scheduler's */
        return;
    uint64_t active_ns = life->running_ns + life->runnable_ns;
    double waiting_share = active_ns > 0 ? (double)life->runnable_ns / (double)active_ns : 0;
    sample->runnable_ns = (uint64_t)((double)duration_ns * waiting_share);
    sample->running_ns = duration_ns - sample->runnable_ns;
}

static void book_deltas(TimeAccount *account, const TimeReading *now, SampleEvent *sample)
{
    const TimeReading *last = &account->last;
    sample->running_ns = growth(last->schedstat.running_ns, now->schedstat.running_ns);
    sample->runnable_ns = growth(last->schedstat.runnable_ns, now->schedstat.runnable_ns) + account->held_ns;
    sample->user_ns = proc_ticks_ns(growth(last->user_ticks, now->user_ticks));
    sample->system_ns = proc_ticks_ns(growth(last->system_ticks, now->system_ticks));

    /* A thread that has woken looks still until it gets a CPU, and only then is its delay booked. */
    uint64_t interval_ns = growth(last->time_ns, now->time_ns);
    uint64_t inactive_ns = growth(sample->running_ns + sample->runnable_ns, interval_ns);
    sample->still_ns = MIN(growth(last->time_ns, account->seen_ns), inactive_ns);

    account->recent_runs = growth(last->schedstat.runs, now->schedstat.runs);
    double share = (double)sample->running_ns / (double)MAX(interval_ns, 1);
    account->busy_share += (MIN(share, 1) - account->busy_share) / 4;
}

SampleEvent time_account_enter(TimeAccount *account, const TimeReading *now, SampleState state)
{
    SampleEvent sample = {.time_ns = now->time_ns, .flags = now->schedstat.runs ? SAMPLE_SLEEPS_COUNTED : 0};
    if (account->is_open)
        book_deltas(account, now, &sample);
    else if (account->born_ns)
        estimate(&sample, state, &now->schedstat, growth(account->born_ns, now->time_ns));
    account->is_as_found &= !account->is_open;
    account->is_open = true;
    account->held_ns = 0;
    account->state = state;
    account->last = *now;
    account->seen_ns = now->time_ns;
    return sample;
}

SampleEvent time_account_close(TimeAccount *account, uint64_t time_ns)
{
    SampleEvent sample = {.time_ns = MAX(time_ns, account->seen_ns)};
    estimate(&sample, account->state, &account->last.schedstat, sample.time_ns - account->last.time_ns);
    account->is_open = false;
    /* What happens in a pause is not for the sample after it to count. */
    account->sleeps = (SleepCount){0};
    account->read_bytes = 0;
    return sample;
}
