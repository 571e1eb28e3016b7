#include "sampler/timing/pace.h"

#include "base/clock.h"
#include "base/hash.h"

#include <math.h>

enum {
    REVIEW_NS = 250 * NS_PER_MS,
    MIN_SAMPLES = 16,           /* for which a tick is worth waking up */
    MAX_INTERVAL_NS = NS_PER_S, /* a tick sends the PROGRESS */
    /* The other threads' time counts towards the cost of a tick up to this multiple of its own. Beyond that
     * it is work that fewer samples would not lessen, such as reading debug info. */
    MAX_HELP = 2,
    /* The balance, in seconds of the limit. It is evened out over two, but at least half of the limit is
     * always left for sampling, so that a costly start does not starve a short recording. */
    MAX_SAVED_S = 1,
    MAX_OWED_S = 5,
    EVEN_OUT_S = 2,
};

TickPace pace_start(double max_cpu, uint64_t free_samples, uint64_t interval_ns, OwnTimes now)
{
    return (TickPace){
        .max_cpu = max_cpu,
        .free_samples = free_samples,
        .asked_interval_ns = interval_ns,
        .longest_interval_ns = MAX_INTERVAL_NS,
        .interval_ns = interval_ns,
        .part = 1,
        .reviewed = now,
    };
}

void pace_begin_tick(TickPace *pace)
{
    pace->from = pace->to;
    pace->to += pace->part;
    /* The turns at the end of one round and at the start of the next can fall in the same tick. */
    double boundary = floor(pace->from) + 1;
    double both = pace_is_partial(pace) ? (boundary - pace->from) * MAX(pace->to - boundary, 0) : 0;
    pace->visits += pace->part - both;
}

static bool has_turn_in_round(const TickPace *pace, pid_t tid, double round)
{
    guint hash = hash_mix(hash_mix(0, (uintptr_t)round), (uintptr_t)tid);
    double place = round + hash_mix(hash ^ hash >> 16, 0) / (G_MAXUINT + 1.0);
    return pace->from <= place && place < pace->to;
}

bool pace_has_turn(const TickPace *pace, pid_t tid)
{
    return !pace_is_partial(pace) || has_turn_in_round(pace, tid, floor(pace->from)) ||
           has_turn_in_round(pace, tid, floor(pace->from) + 1);
}

void pace_note_sample(TickPace *pace, bool in_turn)
{
    ++*(in_turn ? &pace->work.samples : &pace->work.extra_samples);
    pace->free_samples -= pace->free_samples > 0;
}

/* The share of a CPU that may be used until the next review. */
static double settle_balance(TickPace *pace, uint64_t elapsed_ns, uint64_t used_ns)
{
    double second_ns = pace->max_cpu * NS_PER_S;
    pace->balance_ns += pace->max_cpu * (double)elapsed_ns - (double)used_ns;
    pace->balance_ns = CLAMP(pace->balance_ns, -MAX_OWED_S * second_ns, MAX_SAVED_S * second_ns);
    return pace->max_cpu * MAX(1 + pace->balance_ns / (EVEN_OUT_S * second_ns), 0.5);
}

/* `affordable_ns` is the interval at which ticks like the latest would use what is allowed. */
static void adapt(TickPace *pace, double affordable_ns)
{
    double samples = (double)MAX(pace->work.samples, 1), extra = (double)pace->work.extra_samples;
    double growth = MAX((double)pace->asked_interval_ns / affordable_ns,
                        MIN_SAMPLES * (double)pace->work.ticks / samples);
    double part = MIN(pace->part * MIN(growth, 2), 1);
    affordable_ns *= (samples * part / pace->part + extra) / (samples + extra);
    pace->part = part;
    pace->interval_ns =
        MAX((uint64_t)MIN(affordable_ns, (double)pace->longest_interval_ns), pace->asked_interval_ns);
}

static bool is_first_tick(const TickPace *pace)
{
    return pace->from == 0;
}

bool pace_end_tick(TickPace *pace, uint64_t now_ns, uint64_t tick_cpu_ns)
{
    pace->work.ticks++;
    bool is_far_over = (double)(tick_cpu_ns - pace->reviewed.tick_cpu_ns) > 2 * pace->max_cpu * REVIEW_NS;
    return pace->max_cpu &&
           (is_first_tick(pace) || is_far_over || now_ns >= pace->reviewed.time_ns + REVIEW_NS);
}

void pace_review(TickPace *pace, OwnTimes now)
{
    uint64_t elapsed_ns = now.time_ns - pace->reviewed.time_ns;
    uint64_t used_ns = now.process_cpu_ns - pace->reviewed.process_cpu_ns;
    double allowed = settle_balance(pace, elapsed_ns, used_ns);
    uint64_t cost_ns = MIN(used_ns, (1 + MAX_HELP) * (now.tick_cpu_ns - pace->reviewed.tick_cpu_ns));
    /* Ticks that come late anyway, as on a busy machine, can each afford more. */
    uint64_t intervals = MAX(pace->work.ticks, elapsed_ns / pace->interval_ns);
    /* The first tick opens every file, so it says little about the others. */
    if (!is_first_tick(pace) && pace->free_samples == 0)
        adapt(pace, (double)MAX(cost_ns, 1) / (double)intervals / allowed);
    pace->reviewed = now;
    pace->work = (PaceWork){0};
}

void pace_skip_pause(TickPace *pace, OwnTimes began, OwnTimes ended)
{
    pace->reviewed.time_ns += ended.time_ns - began.time_ns;
    pace->reviewed.process_cpu_ns += ended.process_cpu_ns - began.process_cpu_ns;
    pace->reviewed.tick_cpu_ns += ended.tick_cpu_ns - began.tick_cpu_ns;
}

bool pace_is_slowed(const TickPace *pace)
{
    return pace->part * (double)pace->asked_interval_ns < 0.75 * (double)pace->interval_ns;
}

void pace_lift(TickPace *pace)
{
    pace->max_cpu = 0;
    pace->part = 1;
}
