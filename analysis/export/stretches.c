#include "analysis/export/stretches.h"

#include "analysis/model/seen_wait.h"

#include <math.h>

/* A wait of this many periods cannot fall between ticks. */
enum {
    LONG_WAIT_PERIODS = 2
};

typedef struct {
    const Query *query;
    Stretch open;    /* has no row before the first span */
    size_t wait_end; /* the index after the last sample of the latest wait */
    StretchVisitor *visit;
    void *context;
} StretchWalk;

void stretch_join(Stretch *stretch, const Stretch *later)
{
    const Wait *wait = stretch->row->wait, *other = later->row->wait;
    stretch->range.end_ns = later->range.end_ns;
    times_add(&stretch->times, later->times);
    wait_count_add(&stretch->waits, later->waits);
    stretch->seen_waits += later->seen_waits;
    stretch->is_one_wait &= !later->seen_waits;
    stretch->has_several_holders |= wait && other && wait->holder != other->holder;
}

/* The waits that began and ended in the gap before that sample. */
static double missed_before(const Thread *thread, size_t index)
{
    if (index >= thread->samples->len)
        return 0;
    const TimedSample *timed = sample_list_at(thread->samples, index);
    return timed->sleeps - (timed->sleeps && timed->sample->wait);
}

static Stretch stretch_of_span(StretchWalk *walk, const Span *span, const Row *row)
{
    Stretch stretch = {.row = row, .range = span->range, .times = span->times, .waits = span->waits};
    if (!row->wait || !span->timed.sample || span->index < walk->wait_end)
        return stretch;
    const Profile *profile = walk->query->profile;
    /* A range that cuts a long wait short does not make it a short one. */
    SeenWait seen =
        seen_wait_at(profile, row->thread, span->index, (Range){.end_ns = profile_end_ns(profile)});
    walk->wait_end = seen.end;
    stretch.seen_waits = 1;
    /* Missed waits of unknown length are spread evenly over their site, though their pace may have changed.
     */
    if (stretch.waits.count > 1 && !seen.is_timed) {
        double here =
            1 + (missed_before(row->thread, span->index) + missed_before(row->thread, seen.end)) / 2;
        stretch.waits.variance *= pow(here / stretch.waits.count, 2);
        stretch.waits.count = here;
    }
    stretch.is_one_wait = !seen.is_brief && seen.length_ns >= LONG_WAIT_PERIODS * profile_period_ns(profile);
    return stretch;
}

/* A lock may change hands while a thread waits for it. */
static bool look_alike(const Row *a, const Row *b)
{
    return a == b ||
           (a->wait && b->wait && a->stack == b->stack && a->kernel_stack == b->kernel_stack &&
            a->role == b->role && a->wait->kind == b->wait->kind && a->wait->syscall == b->wait->syscall &&
            a->wait->wchan == b->wait->wchan && a->wait->resource == b->wait->resource);
}

static bool goes_on_with(const Stretch *open, const Stretch *next)
{
    bool adjoins =
        range_length(open->range) && range_length(next->range) && open->range.end_ns == next->range.begin_ns;
    if (!adjoins || !look_alike(open->row, next->row))
        return false;
    return !next->seen_waits || (open->seen_waits && !open->is_one_wait && !next->is_one_wait);
}

static void add_span(const Span *span, const Row *row, void *context)
{
    StretchWalk *walk = context;
    Stretch next = stretch_of_span(walk, span, row);
    if (goes_on_with(&walk->open, &next)) {
        stretch_join(&walk->open, &next);
        return;
    }
    if (walk->open.row)
        walk->visit(&walk->open, walk->context);
    walk->open = next;
}

void stretches_walk(const Query *query, const ThreadTotal *thread, StretchVisitor *visit, void *context)
{
    StretchWalk walk = {.query = query, .visit = visit, .context = context};
    query_walk_timeline(query, thread, add_span, &walk);
    if (walk.open.row)
        visit(&walk.open, context);
}

uint64_t stretch_wait_count(const Stretch *stretch)
{
    uint64_t count = stretch->is_one_wait ? 1 : wait_count_number(stretch->waits);
    return count >= stretch->seen_waits ? count : 0;
}

bool stretch_has_many_waits(const Stretch *stretch)
{
    return stretch->seen_waits && stretch_wait_count(stretch) != 1;
}

/* The waits in a part of its time may have a number, which is good to a fifth. */
static uint64_t least_wait_count(const Stretch *stretch)
{
    WaitCount told = stretch->waits;
    told.untold_ns = 0;
    return MAX(stretch->seen_waits, wait_count_number(told) / 5 * 4);
}

ShortText stretch_waits_text(const Stretch *stretch)
{
    uint64_t count = stretch_wait_count(stretch);
    ShortText result = {.text = "1 wait"};
    if (!count)
        g_snprintf(result.text, sizeof result.text, "%s or more waits",
                   exact_number_text(least_wait_count(stretch)).text);
    else if (count > 1 && stretch->waits.is_estimate)
        g_snprintf(result.text, sizeof result.text, "about %s waits",
                   exact_number_text(round_to_two_digits(count)).text);
    else if (count > 1)
        g_snprintf(result.text, sizeof result.text, "%s waits", exact_number_text(count).text);
    return result;
}
