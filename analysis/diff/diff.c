#include "analysis/diff/diff.h"

#include "analysis/diff/tally.h"
#include "analysis/model/ranking.h"

#include <math.h>

/* Standard deviations of sampling error. A diff tests many rows at once, so 2 would raise false alarms. */
#define SIGMAS 3

/* A wait that takes this share of its threads' time lasts for as long as others keep the program going. */
#define LIFELONG_SHARE 0.95

/* A wait for others is a knock-on if their own time grew by this share of what each waiter lost. */
#define EXPLAINED_SHARE 0.5

const char *const measure_names[MEASURE_COUNT] = {[MEASURE_TOTAL] = "total", [MEASURE_RATE] = "rate"};

static bool holds_whole_command(const Query *query)
{
    const ProgressEvent *progress = &query->profile->progress;
    return (progress->flags & PROGRESS_WHOLE_COMMAND) && !progress->paused_ns &&
           query->range.end_ns == profile_end_ns(query->profile);
}

Measure diff_natural_measure(const Query *before, const Query *after)
{
    return holds_whole_command(before) && holds_whole_command(after) ? MEASURE_TOTAL : MEASURE_RATE;
}

/* Pauses are taken to be spread evenly over the recording. */
static uint64_t unpaused_ns(const Profile *profile, uint64_t length_ns)
{
    double paused = MIN(1, share_of(profile->progress.paused_ns, profile_end_ns(profile)));
    return MAX(1, length_ns - MIN(length_ns, (uint64_t)(paused * (double)length_ns)));
}

double diff_tick_ns(const Diff *diff, Side side)
{
    const Profile *profile = diff->queries[side]->profile;
    return (double)unpaused_ns(profile, profile_end_ns(profile)) / (double)MAX(profile->progress.ticks, 1);
}

double diff_scale(const Diff *diff, Side side)
{
    return diff->measure == MEASURE_RATE ? share_of(diff->duration_ns[BEFORE], diff->duration_ns[side]) : 1;
}

typedef double Reading(const Presence *presence);

static double wall_time(const Presence *presence)
{
    return (double)times_wall(presence->times);
}

static double own_time(const Presence *presence)
{
    return (double)(presence->times.running_ns + presence->times.blocked_ns);
}

/* In a window of fixed length, threads that never waited for a CPU would have done more of everything. */
static double own_time_unhindered(const Presence *presence)
{
    Times threads = presence->threads;
    return own_time(presence) * share_of(times_wall(threads), threads.running_ns + threads.blocked_ns);
}

static double growth_by(const Diff *diff, const Change *change, Reading *read)
{
    return read(&change->sides[AFTER]) * diff_scale(diff, AFTER) - read(&change->sides[BEFORE]);
}

static double agreed_part(double a, double b)
{
    return a > 0 ? fmax(0, fmin(a, b)) : fmin(0, fmax(a, b));
}

static bool asks_about_cpu_waits(const Diff *diff)
{
    return diff->queries[BEFORE]->filter->state == STATE_RUNNABLE;
}

/* How long threads wait for a CPU depends on what else the machine does. A change is firm as far as it shows
 * both with that time and without it. */
static double firm_part(const Diff *diff, const Change *change)
{
    if (asks_about_cpu_waits(diff))
        return change->change_ns;
    double firm_ns = agreed_part(change->change_ns, growth_by(diff, change, own_time));
    return diff->measure == MEASURE_RATE ? agreed_part(firm_ns, growth_by(diff, change, own_time_unhindered))
                                         : firm_ns;
}

/* Sampling errs only where a thread arrives or leaves, by about a tick for each visit. That gives the
 * binomial error for many short visits, and next to none for a few long ones.
 *
 * Threads that move in step err together. They are all taken to, which also leaves room for how threads get
 * in each other's way differently in each run. A drastic change needs no such room, so it gets only the
 * error of the threads that were seen to arrive together, and of the time that can be firm. */
static double variance_in_ticks(const Diff *diff, const Change *change, Side side)
{
    const Presence *presence = &change->sides[side];
    double in_step = change->threads * (double)MAX(presence->visits, 1);
    if (!change->is_drastic)
        return in_step;
    double joint = presence->joint_visits || !presence->visits ? (double)presence->joint_visits : in_step;
    double firm_share = asks_about_cpu_waits(diff) ? 1 : own_time(presence) / fmax(wall_time(presence), 1);
    return fmax(1, fmin(joint, in_step) * firm_share);
}

static double margin_of(const Diff *diff, const Change *change)
{
    double variance = 0;
    for (Side side = BEFORE; side < SIDE_COUNT; side++) {
        double error_ns = diff_tick_ns(diff, side) * diff_scale(diff, side);
        variance += variance_in_ticks(diff, change, side) * error_ns * error_ns;
    }
    return SIGMAS * sqrt(variance);
}

/* Events are taken to come at random, even where each one was seen. */
static void measure_events(const Diff *diff, Change *change)
{
    change->whole_ns = fmax(wall_time(&diff->total.sides[BEFORE]), 1);
    change->change_ns = change->firm_ns = growth_by(diff, change, wall_time);
    change->margin_ns = SIGMAS * sqrt(change->sides[BEFORE].variance +
                                      change->sides[AFTER].variance * pow(diff_scale(diff, AFTER), 2));
}

static void measure_change(const Diff *diff, Change *change)
{
    change->threads = 1;
    if (diff_event(diff)) {
        measure_events(diff, change);
        return;
    }
    for (Side side = BEFORE; side < SIDE_COUNT; side++)
        change->threads =
            fmax(change->threads, share_of(times_wall(change->sides[side].threads), diff->duration_ns[side]));
    change->whole_ns = change->threads * (double)diff->duration_ns[BEFORE];
    change->change_ns = growth_by(diff, change, wall_time);
    change->firm_ns = firm_part(diff, change);
    change->margin_ns = margin_of(diff, change);
}

static bool is_lifelong(const Presence *presence)
{
    return share_of(times_wall(presence->times), times_wall(presence->threads)) >= LIFELONG_SHARE;
}

static bool depends_on_others(const Change *change)
{
    const Presence *before = &change->sides[BEFORE], *after = &change->sides[AFTER];
    return 2 * (double)(before->dependent_ns + after->dependent_ns) > wall_time(before) + wall_time(after);
}

/* Whether other threads decide how long it lasts. */
static bool is_passive(const Change *change)
{
    return depends_on_others(change) ||
           (change->key.kind && is_lifelong(&change->sides[BEFORE]) && is_lifelong(&change->sides[AFTER]));
}

/* By how much the waits for a CPU grew, if `sign` is 1, or shrank, if it is -1. They do not cancel out, since
 * some of them may hold up one waiter and some another. */
static double cpu_wait_change_ns(const Diff *diff, double sign)
{
    double sum_ns = 0;
    for (guint i = 0; i < diff->changes->len; i++) {
        const Change *change = diff->changes->pdata[i];
        sum_ns += fmax(0, sign * (change->change_ns - growth_by(diff, change, own_time)));
    }
    return sign * sum_ns;
}

/* Whoever waits for a thread also waits while that thread waits for a CPU. */
static void discount_passive_waits(Diff *diff)
{
    double more_ns = cpu_wait_change_ns(diff, 1), less_ns = cpu_wait_change_ns(diff, -1), discounted_ns = 0;
    for (guint i = 0; i < diff->changes->len; i++) {
        Change *change = diff->changes->pdata[i];
        if (!is_passive(change))
            continue;
        double explained_ns = (change->firm_ns > 0 ? more_ns : less_ns) * change->threads;
        double firm_ns = agreed_part(change->firm_ns, change->firm_ns - explained_ns);
        discounted_ns += change->awaits_helpers ? 0 : change->firm_ns - firm_ns;
        change->firm_ns = firm_ns;
    }
    diff->total.firm_ns = agreed_part(diff->total.firm_ns, diff->total.firm_ns - discounted_ns);
}

static void give_verdict(Change *change)
{
    if (fabs(change->firm_ns) <= change->margin_ns)
        change->verdict = VERDICT_UNCERTAIN;
    else
        change->verdict = change->firm_ns > 0 ? VERDICT_GREW : VERDICT_SHRANK;
}

/* One new sleep holds up a parent, a thread in a join and a queue at a lock, each for as long again. */
static void find_knock_ons(Diff *diff)
{
    double causes_ns = 0;
    for (guint i = 0; i < diff->changes->len; i++) {
        const Change *change = diff->changes->pdata[i];
        if (change->verdict == VERDICT_GREW && !is_passive(change))
            causes_ns += change->firm_ns;
    }
    for (guint i = 0; i < diff->changes->len; i++) {
        Change *change = diff->changes->pdata[i];
        double each_ns = change->firm_ns / change->threads;
        if (change->verdict == VERDICT_GREW && is_passive(change) && causes_ns >= EXPLAINED_SHARE * each_ns)
            change->verdict = VERDICT_KNOCK_ON;
    }
}

double change_wait_count(const Diff *diff, const Change *change, Side side)
{
    const Presence *presence = &change->sides[side];
    uint64_t count = wait_count_number(presence->waits);
    return count || !times_wall(presence->times) ? (double)count * diff_scale(diff, side) : -1;
}

/* Waits are taken to come at random. How often threads wait for each other varies too much from run to run.
 */
static bool is_recut(const Diff *diff, const Change *change)
{
    double before = change_wait_count(diff, change, BEFORE), after = change_wait_count(diff, change, AFTER);
    return fabs(change->change_ns) <= change->margin_ns && !change->is_drastic && before > 0 && after > 0 &&
           !depends_on_others(change) && differ_drastically(before, after) &&
           fabs(after - before) > SIGMAS * sqrt(before + after * diff_scale(diff, AFTER));
}

static void judge(Diff *diff)
{
    measure_change(diff, &diff->total);
    for (guint i = 0; i < diff->changes->len; i++)
        measure_change(diff, diff->changes->pdata[i]);
    if (!asks_about_cpu_waits(diff))
        discount_passive_waits(diff);
    give_verdict(&diff->total);
    for (guint i = 0; i < diff->changes->len; i++) {
        Change *change = diff->changes->pdata[i];
        give_verdict(change);
        change->is_recut = is_recut(diff, change);
    }
    find_knock_ons(diff);
}

static int compare_changes(const void *left, const void *right)
{
    const Change *a = *(Change **)left, *b = *(Change **)right;
    double a_ns = fabs(a->change_ns), b_ns = fabs(b->change_ns);
    return (int)a->verdict - (int)b->verdict ?: (a_ns < b_ns) - (a_ns > b_ns);
}

Diff *diff_new(const Query *before, const Query *after, Measure measure)
{
    Diff *diff = g_new(Diff, 1);
    *diff = (Diff){
        .queries = {before, after},
        .measure = measure,
        .duration_ns = {unpaused_ns(before->profile, range_length(before->range)),
                        unpaused_ns(after->profile, range_length(after->range))},
        .changes = g_ptr_array_new(),
        .names = stable_names_new(before->profile, after->profile),
        .places = REGISTRY_OF(Change),
        .by_row = g_hash_table_new(NULL, NULL),
    };
    diff_tally(diff);
    judge(diff);
    g_ptr_array_sort(diff->changes, compare_changes);
    return diff;
}

void diff_free(Diff *diff)
{
    g_ptr_array_unref(diff->changes);
    g_hash_table_unref(diff->by_row);
    registry_free(diff->places);
    stable_names_free(diff->names);
    g_free(diff);
}

double change_relative_percent(const Change *change)
{
    double before_ns = wall_time(&change->sides[BEFORE]);
    return before_ns > 0 ? 100 * change->change_ns / before_ns : INFINITY;
}

bool change_is_above(const Change *change, double percent)
{
    return change->verdict <= VERDICT_KNOCK_ON && change_percent(change, change->firm_ns) > percent;
}

const Change *diff_first_above(const Diff *diff, double percent)
{
    for (guint i = 0; i < diff->changes->len; i++)
        if (change_is_above(diff->changes->pdata[i], percent))
            return diff->changes->pdata[i];
    return change_is_above(&diff->total, percent) ? &diff->total : NULL;
}
