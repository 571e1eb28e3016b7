#include "sampler/tasks/sleep_count.h"

#include <glib.h>

enum {
    /* Among so many runs a wrong guess does no harm, and the next reading makes up for it. */
    MANY_RUNS = 4,
    MAX_GUESSES = 7,
};

static uint64_t excess(uint64_t value, uint64_t limit)
{
    return value > limit ? value - limit : 0;
}

static uint32_t book(SleepCount *count, uint64_t sleeps, uint64_t runs, bool is_asleep)
{
    if (!count->is_open)
        sleeps = 0;
    uint64_t own = MIN(count->own, sleeps);
    count->is_open = true;
    count->was_asleep = is_asleep;
    count->runs = runs;
    count->sleeps += sleeps;
    count->own -= own;
    return MIN(sleeps - own, UINT32_MAX);
}

static uint64_t guess(const SleepCount *count, uint64_t switches)
{
    return (uint64_t)((double)switches * count->sleep_share + 0.5);
}

/* The thread may have gone on to more sleeps since `runs` was read, which are the next sample's. */
static uint64_t settle(SleepCount *count, Switches now, uint64_t runs, uint64_t switches, uint64_t least)
{
    uint64_t voluntary = excess(now.voluntary, count->last_read.voluntary);
    uint64_t involuntary = excess(now.involuntary, count->last_read.involuntary);
    count->sleep_share = (double)voluntary / (double)MAX(voluntary + involuntary, 1);
    count->last_read = now;
    count->guesses = 0;

    uint64_t total = MIN(now.voluntary, excess(runs, now.involuntary));
    if (count->has_baseline)
        return MAX(excess(total, count->sleeps), least);
    uint64_t sleeps = count->is_open ? MAX(guess(count, switches), least) : 0;
    count->has_baseline = true;
    count->sleeps = excess(total, sleeps);
    return sleeps;
}

uint32_t sleep_count_blocked(SleepCount *count, ThreadFiles *files, uint64_t runs)
{
    /* Each run ends in a switch, and the last of them is this sleep. */
    uint64_t switches = excess(runs, count->runs) + !count->was_asleep;
    if (!count->is_open || switches <= 1 + count->own)
        return book(count, switches, runs, true);
    if (count->has_baseline && guess(count, switches) >= MANY_RUNS && count->guesses++ < MAX_GUESSES)
        return book(count, guess(count, switches), runs, true);
    Switches now;
    return book(count, thread_files_switches(files, &now) ? settle(count, now, runs, switches, 1) : 1, runs,
                true);
}

uint32_t sleep_count_running(SleepCount *count, const Switches *switches, uint64_t runs)
{
    if (!switches)
        return book(count, 0, runs, false);
    bool is_off_cpu = switches->voluntary + switches->involuntary == runs;
    uint64_t since = excess(excess(runs, count->runs) + !count->was_asleep, !is_off_cpu);
    return book(count, settle(count, *switches, runs, since, 0), runs, is_off_cpu);
}
