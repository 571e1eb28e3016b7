#include "sampler/tick/wait_timing.h"

#include "base/clock.h"
#include "base/hash.h"

enum {
    MAX_TIMERS = 64,
    MAX_USER_TIMERS = 16, /* their rings leave the shots room in the locked memory that any user has */

    /* All timers together may time one wait in so long, and run ahead of that for a while. Each costs its
     * thread about two microseconds. */
    NS_PER_TIMED_WAIT = 80 * NS_PER_US,
    MAX_DEBT_NS = 250 * NS_PER_MS,
    REST_NS = 500 * NS_PER_MS, /* for a thread that has lost its timer, or could not get one */

    /* From one sleep to the next. Slow ones cost nothing to time, and others could hide among them for long.
     */
    SLOW_PACE_NS = 600 * NS_PER_US,
    TOO_FAST_PACE_NS = 40 * NS_PER_US,
    LOOKS_FOR_PACE = 4,
    LOOKS_TO_SETTLE = 100, /* at one place, after which a fast thread loses its timer */
    PLACE_FRAMES = 12,
};

void wait_timing_stop(Session *session, LiveThread *thread)
{
    session->wait_timers -= thread->timing.timer != NULL;
    g_clear_pointer(&thread->timing.timer, wait_timer_free);
}

static bool is_over_budget(const Session *session, uint64_t now_ns)
{
    return session->timing_paid_ns > now_ns + MAX_DEBT_NS;
}

static void read_timer(Session *session, LiveThread *thread, SampleEvent *sample, uint64_t seen_by_ns)
{
    unsigned waits;
    bool is_sound = wait_timer_read(thread->timing.timer, sample, seen_by_ns, &waits);
    session->timing_paid_ns =
        MAX(session->timing_paid_ns, sample->time_ns) + (uint64_t)waits * NS_PER_TIMED_WAIT;
    if (is_sound && !(waits > 1 && is_over_budget(session, sample->time_ns)))
        return;
    wait_timing_stop(session, thread);
    thread->timing.rests_until_ns = sample->time_ns + REST_NS;
}

static guint place_of(const Observation *wait)
{
    const CallStack *stack = wait->stack;
    guint hash = 0;
    for (size_t i = 0; i < MIN(stack->count, PLACE_FRAMES); i++)
        hash = hash_mix(hash, stack->frames[i].pc);
    for (size_t i = 0; wait->script && i < MIN(wait->script->count, PLACE_FRAMES); i++)
        hash = hash_mix(hash, wait->script->frames[i].line);
    return hash;
}

static bool may_open_timer(const Session *session, const WaitTiming *timing, uint64_t now_ns)
{
    guint most = MIN(session->is_root ? MAX_TIMERS : MAX_USER_TIMERS, session->max_captures / 4);
    return session->wait_timers < most && now_ns >= timing->rests_until_ns &&
           session->timing_paid_ns <= now_ns + MAX_DEBT_NS / 2;
}

static void open_timer(Session *session, LiveThread *thread, uint64_t now_ns)
{
    WaitTiming *timing = &thread->timing;
    timing->timer = wait_timer_open(thread->tid);
    timing->rests_until_ns = timing->timer ? 0 : now_ns + REST_NS;
    session->wait_timers += timing->timer != NULL;
}

static void review_need(Session *session, LiveThread *thread, guint place, uint64_t now_ns)
{
    WaitTiming *timing = &thread->timing;
    bool has_moved = place != timing->place;
    bool has_missed_waits = timing->sleeps > ++timing->looks;
    uint64_t pace_ns = (now_ns - timing->place_ns) / MAX(timing->sleeps, 1);
    bool is_needed = has_moved ? timing->place && pace_ns >= TOO_FAST_PACE_NS
                               : timing->looks >= LOOKS_FOR_PACE && pace_ns >= SLOW_PACE_NS;
    if (!timing->timer && has_missed_waits && is_needed && may_open_timer(session, timing, now_ns))
        open_timer(session, thread, now_ns);
    else if (!has_moved && !is_needed && timing->looks >= LOOKS_TO_SETTLE)
        wait_timing_stop(session, thread);
    if (has_moved) {
        timing->place = place;
        timing->place_ns = now_ns;
        timing->looks = timing->sleeps = 0;
    }
}

void wait_timing_note(Session *session, LiveThread *thread, Observation *observation, uint64_t seen_by_ns)
{
    /* Stops would be timed as waits, and would cut the real ones in two. */
    if (session->perf_access == PERF_NONE || session->stop_mode == STOP_ALWAYS ||
        session->tasks->is_whole_system)
        return;
    if (thread->timing.timer)
        read_timer(session, thread, &observation->sample, seen_by_ns);
    thread->timing.sleeps += observation->sample.sleeps;
    if (observation->evidence.seen == SAMPLE_BLOCKED && observation->stack && observation->stack->count > 1)
        review_need(session, thread, place_of(observation), observation->sample.time_ns);
}
