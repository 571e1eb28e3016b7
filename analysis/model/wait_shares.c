#include "analysis/model/wait_shares.h"

#include "analysis/model/seen_wait.h"
#include "analysis/model/usual_wait.h"

/* A site's count is not told if more than this share of it might be another's. */
#define MAX_DOUBT 0.2

/* A site may have this much of a sighting that chance has denied it. */
#define UNLUCKY_SIGHTINGS 0.25

/* A late tick can miss even a long wait, but chance does not hide many times more than it should. */
#define LEAST_ODDS 0.02
#define MAX_SURPRISE 10

/* Lengths that thin out by no more than this from class to class may all be those of one site. */
#define STEEPEST_TAIL 50

/* Beyond this, too much of a short life is not covered by the scheduler's counts. */
#define MAX_EXTRAPOLATION 1.5

enum {
    SHORTEST_WAIT_NS = 100 * 1000, /* that is feared behind a sighting of unknown length */
    LEAST_SIGHTINGS = 4,           /* for any to stand for others */
};

/* Some waits that were missed, and the sightings that stand for them in proportion to their odds. */
typedef struct {
    double missed;
    double odds;
    double adopted; /* the part of `missed` that was of a nearby length, at which nothing was seen */
} Stratum;

typedef struct {
    struct {
        const Stack *stack;
    } key;
    double untimed;       /* sightings */
    double brief;         /* of those */
    double strays;        /* of those: both of their neighbours in time are elsewhere */
    double missed_within; /* untimed waits between two of its sightings */
    double missed_beside; /* between one of its sightings and another site's */
    double gaps_within;   /* how many such gaps there were */
    double gaps_beside;

    Stratum share; /* of the untimed waits */
    bool is_in_doubt;
} WaitSite;

/* The part of a site that waits on one resource. */
typedef struct {
    struct {
        const WaitSite *site;
        const char *resource;
    } key;
    double brief; /* untimed sightings */
    double timed_brief[WAIT_LENGTH_CLASSES];
    double odds[WAIT_LENGTH_CLASSES]; /* of all its timed ones */
} SitePart;

typedef struct {
    const Profile *profile;
    const Thread *thread;
    Range range;
    bool has_counts;
    double period_ns;
    Registry *sites;
    Registry *parts;
    Stratum by_length[WAIT_LENGTH_CLASSES];
    double missed; /* all that were not timed */
    double counted_ns;
    double uncounted_ns;

    /* The walk. */
    SeenWait current;
    bool is_told;
    const SitePart *last_reader;
    SpanVisitor *visit;
    void *context;
} WaitShares;

/* Where the last untimed sightings were, and the waits that have been missed since. */
typedef struct {
    WaitSite *site;
    bool may_be_stray;
    double missed;
} Trail;

static SitePart *part_of(WaitShares *shares, const Sample *sample)
{
    const Stack *stack = sample->stack ? stack_call_site(sample->stack) : NULL;
    const WaitSite *site = registry_item(shares->sites, &(WaitSite){.key = {stack}});
    return registry_item(shares->parts, &(SitePart){.key = {site, sample->wait->resource}});
}

/* A wake-up can tear the copy of a stack, and what is left does not show the site. */
static bool shows_no_site(const SeenWait *seen)
{
    const Stack *stack = seen->sample->stack;
    return seen->is_brief && (!stack || (stack->truncated && stack->depth <= 2));
}

/* How many waits of this length are missed for each that is seen, with a tick at a random place in each
 * period. */
static double odds_of_missing(const WaitShares *shares, uint64_t length_ns)
{
    double x = MIN((double)MAX(length_ns, 1) / shares->period_ns, 2);
    double chance = x <= 1 ? x - x * x * x / 6 : 1 - (2 - x) * (2 - x) * (2 - x) / 6;
    return MAX(1 / chance - 1, LEAST_ODDS);
}

static void note_gap(WaitShares *shares, Trail *trail, size_t index)
{
    TimedSample first = thread_sample(shares->thread, index - 1), next = thread_sample(shares->thread, index);
    uint64_t length_ns = first.sample->state == SAMPLE_GONE ? 0 : next.time_ns - first.time_ns;
    if (thread_gap_is_edge(shares->thread, index))
        shares->uncounted_ns += MIN((double)length_ns, shares->period_ns);
    else
        shares->counted_ns += (double)(length_ns - MIN(length_ns, next.still_ns));

    if (!(next.sample->flags & SAMPLE_WAITS_TIMED))
        trail->missed += next.sleeps;
    for (unsigned class = 0; next.missed_waits && class < WAIT_LENGTH_CLASSES; class ++)
        shares->by_length[class].missed += wait_lengths_count(next.missed_waits, class);
    if (next.wait_ns && !first.sample->wait)
        shares->by_length[wait_length_class(next.wait_ns)].missed++;
}

/* `site` is NULL at the end. */
static void move_on(WaitShares *shares, Trail *trail, WaitSite *site, bool is_brief)
{
    WaitSite *last = trail->site;
    double missed = MAX(trail->missed - (site != NULL), 0);
    shares->missed += missed;
    if (last && site && last != site) {
        last->missed_beside += missed;
        site->missed_beside += missed;
        last->gaps_beside++;
        site->gaps_beside++;
    } else if (last || site) {
        (last ?: site)->missed_within += missed;
        (last ?: site)->gaps_within += last == site;
    }
    if (trail->may_be_stray && last != site)
        last->strays++;
    *trail = (Trail){.site = site, .may_be_stray = is_brief && last != site};
}

static void note_sighting(WaitShares *shares, Trail *trail, const SeenWait *seen)
{
    unsigned class = wait_length_class(seen->length_ns);
    if (seen->is_among_missed)
        return;
    if (shows_no_site(seen)) {
        shares->by_length[class].missed += seen->is_timed;
        return;
    }
    SitePart *part = part_of(shares, seen->sample);
    if (seen->is_timed) {
        double odds = odds_of_missing(shares, seen->length_ns);
        shares->by_length[class].odds += odds;
        part->odds[class] += odds;
        part->timed_brief[class] += seen->is_brief;
        return;
    }
    WaitSite *site = (WaitSite *)part->key.site;
    site->untimed++;
    site->brief += seen->is_brief;
    part->brief += seen->is_brief;
    move_on(shares, trail, site, seen->is_brief);
}

static void gather(WaitShares *shares)
{
    const SampleList *samples = shares->thread->samples;
    size_t first = sample_list_find(samples, shares->range.begin_ns);
    size_t end = MIN(sample_list_find(samples, shares->range.end_ns) + 1, samples->len);
    Trail trail = {0};
    for (size_t i = first, sighting_end = first; i < end; i++) {
        if (i > first)
            note_gap(shares, &trail, i);
        if (i >= sighting_end && sample_list_at(samples, i)->sample->wait) {
            SeenWait seen = seen_wait_at(shares->profile, shares->thread, i, shares->range);
            note_sighting(shares, &trail, &seen);
            sighting_end = seen.end;
        }
    }
    move_on(shares, &trail, NULL, false);
}

/* Ticks fall on the long tail of a site whose waits are mostly too short to be seen. NULL if there is none.
 */
static Stratum *seen_tail_of(Stratum *by_length, unsigned class)
{
    for (; class + 1 < WAIT_LENGTH_CLASSES; class ++) {
        Stratum *longer = &by_length[class + 1];
        if (longer->missed * STEEPEST_TAIL < by_length[class].missed || longer->missed == 0)
            return NULL;
        if (longer->odds > 0)
            return longer;
    }
    return NULL;
}

/* A site's lengths may spill over the limit of their class. */
static void adopt_unseen_lengths(Stratum *by_length)
{
    for (unsigned class = 0; class < WAIT_LENGTH_CLASSES; class ++) {
        Stratum *orphan = &by_length[class], *best = NULL;
        for (unsigned near = class ? class - 1 : 1; near <= class + 1 && near < WAIT_LENGTH_CLASSES;
             near += 2)
            if (by_length[near].odds > 0 && by_length[near].missed >= (best ?: orphan)->missed)
                best = &by_length[near];
        best = best ?: seen_tail_of(by_length, class);
        if (orphan->odds == 0 && best) {
            best->missed += orphan->missed;
            best->adopted += orphan->missed;
        }
    }
}

/* Most of its waits outlast a tick, so few like them are missed. */
static bool is_slow(const WaitSite *site)
{
    return site->brief <= site->untimed / 2;
}

/* What the sites have together, by their kind. */
typedef struct {
    double quick_brief;
    double quick_strays;
    double missed_within_slow;
    double slow_brief;
} SiteTotals;

static SiteTotals total_sites(const WaitShares *shares)
{
    SiteTotals totals = {0};
    for (guint i = 0; i < registry_size(shares->sites); i++) {
        const WaitSite *site = registry_at(shares->sites, i);
        if (is_slow(site)) {
            totals.missed_within_slow += site->missed_within;
            totals.slow_brief += site->brief;
        } else {
            totals.quick_brief += site->brief;
            totals.quick_strays += site->strays;
        }
    }
    return totals;
}

/* The missed waits that a site takes, and by how many that may be wrong. */
typedef struct {
    double missed;
    double doubt;
} SiteClaim;

/* One stray is no more evidence than none: it may as well have been missed. */
static bool has_strays(SiteTotals totals)
{
    return totals.quick_strays > 1;
}

static SiteClaim claim_of_slow_site(const WaitSite *site, SiteTotals totals)
{
    if (site->brief > 0 && !has_strays(totals))
        return (SiteClaim){.missed = site->missed_within, .doubt = site->missed_within};
    return (SiteClaim){.doubt = MIN(site->missed_within + site->missed_beside, site->brief / 2)};
}

static SiteClaim claim_of_quick_site(const WaitShares *shares, const WaitSite *site, SiteTotals totals)
{
    if (site->brief >= LEAST_SIGHTINGS && totals.quick_brief - site->brief <= 1)
        return (SiteClaim){.missed = site->missed_within + site->missed_beside +
                                     (has_strays(totals) ? totals.missed_within_slow : 0),
                           .doubt = MIN(shares->missed - site->missed_within, totals.slow_brief / 2)};

    /* A thread that stays here for long keeps its pace up to the last half of a gap. */
    double beside = site->missed_beside / 2;
    if (site->gaps_within >= MAX(LEAST_SIGHTINGS, 2 * site->gaps_beside))
        beside = MIN(site->missed_beside, site->missed_within / site->gaps_within * site->gaps_beside / 2);
    double missed = site->missed_within + beside;
    double per_stray = shares->period_ns / SHORTEST_WAIT_NS;
    double not_its_own = MIN(missed, MAX(totals.quick_strays - site->strays - 1, 0) * per_stray);
    double its_own_elsewhere = MIN(shares->missed - missed, site->strays * per_stray);
    return (SiteClaim){.missed = missed,
                       .doubt = (site->brief < LEAST_SIGHTINGS ? missed : beside) + not_its_own +
                                its_own_elsewhere};
}

/* With no lengths to go by, a site gets the waits that were missed around its sightings. That holds while the
 * thread stays at one site for many ticks. Strays show that it does not, and each may stand for very many. */
static void share_by_neighbours(WaitShares *shares)
{
    SiteTotals totals = total_sites(shares);
    for (guint i = 0; i < registry_size(shares->sites); i++) {
        WaitSite *site = registry_at(shares->sites, i);
        SiteClaim claim =
            is_slow(site) ? claim_of_slow_site(site, totals) : claim_of_quick_site(shares, site, totals);
        site->share = (Stratum){.missed = claim.missed, .odds = site->brief};
        site->is_in_doubt = claim.doubt > MAX_DOUBT * (site->untimed + claim.missed);
    }
}

static double extrapolation(const WaitShares *shares)
{
    return 1 + shares->uncounted_ns / MAX(shares->counted_ns, 1);
}

/* One sighting with these odds, of a part that has `part_odds` in the stratum. */
static WaitCount count_in(const WaitShares *shares, const Stratum *stratum, double odds, double part_odds)
{
    double share = odds / MAX(stratum->odds, odds);
    double missed = stratum->missed * share * MIN(extrapolation(shares), MAX_EXTRAPOLATION);
    double of_others = 1 - part_odds / (MAX(stratum->odds, odds) + UNLUCKY_SIGHTINGS * odds);
    return (WaitCount){
        .count = 1 + missed,
        .variance = missed * (1 + missed) * of_others + share * stratum->adopted * stratum->adopted / 4,
        .is_estimate = missed > 0,
    };
}

static WaitCount count_timed(const WaitShares *shares, const SitePart *part, unsigned class, double odds)
{
    Stratum stratum = shares->by_length[class];
    stratum.missed = MIN(stratum.missed, MAX_SURPRISE * stratum.odds);
    /* Those that were missed among long waits are another site's, unless a late tick explains a few. */
    if (odds <= LEAST_ODDS && stratum.missed > stratum.odds)
        return (WaitCount){.count = 1};
    return count_in(shares, &stratum, odds, part->odds[class]);
}

/* The mean of the part's brief sightings that were timed. False if they are too few to speak for the rest. */
static bool count_as_timed_ones(const WaitShares *shares, const SitePart *part, WaitCount *mean)
{
    double timed = 0, sum = 0, squares = 0, variance = 0;
    for (unsigned class = 0; class < WAIT_LENGTH_CLASSES; class ++) {
        double number = part->timed_brief[class];
        if (number == 0)
            continue;
        WaitCount one = count_timed(shares, part, class, part->odds[class] / number);
        timed += number;
        sum += number * one.count;
        squares += number * one.count * one.count;
        variance += number * one.variance;
    }
    if (timed < MAX(LEAST_SIGHTINGS, part->brief / 2))
        return false;
    /* Which ticks fell here is chance too, now that no total makes up for it. */
    *mean = (WaitCount){
        .count = sum / timed, .variance = (variance + squares - sum) / timed, .is_estimate = true};
    return true;
}

/* False if it cannot be told. */
static bool count_sighting(WaitShares *shares, const SeenWait *seen, WaitCount *waits)
{
    if (seen->is_among_missed) {
        *waits = (WaitCount){.is_estimate = true};
        return true;
    }
    if (shows_no_site(seen))
        return false;
    const SitePart *part = part_of(shares, seen->sample);
    const WaitSite *site = part->key.site;
    if (seen->is_timed) {
        *waits = count_timed(shares, part, wait_length_class(seen->length_ns),
                             odds_of_missing(shares, seen->length_ns));
        return true;
    }
    if (!seen->is_brief) {
        *waits =
            (WaitCount){.count = 1, .variance = site->is_in_doubt && site->brief > 0 ? site->untimed : 0};
        return true;
    }
    if (count_as_timed_ones(shares, part, waits))
        return true;
    if (site->is_in_doubt || (!is_slow(site) && extrapolation(shares) > MAX_EXTRAPOLATION))
        return false;
    *waits = count_in(shares, &site->share, 1, part->brief);
    waits->is_estimate |= shares->missed > 0;
    return true;
}

static void count_reads(WaitShares *shares, const Span *span, WaitCount *waits)
{
    const SitePart *reader = part_of(shares, span->sample);
    const SitePart *last = shares->last_reader;
    /* A short wait may be over before its file is found. */
    if (last && last->key.site == reader->key.site &&
        (last == reader || !*last->key.resource || !*reader->key.resource)) {
        waits->own_readings = 1;
        waits->read_bytes = (double)span->timed.read_bytes;
    } else {
        waits->other_readings = 1;
    }
    shares->last_reader = reader;
}

static void count_span(const Span *span, void *context)
{
    WaitShares *shares = context;
    if (!span->sample->wait) {
        shares->visit(span, shares->context);
        return;
    }
    Span counted = *span;
    bool has_counts = shares->has_counts && span->sample->flags & SAMPLE_SLEEPS_COUNTED;
    if (has_counts && span->index >= shares->current.end) {
        shares->current = seen_wait_at(shares->profile, shares->thread, span->index, shares->range);
        shares->is_told = count_sighting(shares, &shares->current, &counted.waits);
    }
    *(has_counts && shares->is_told ? &counted.waits.told_ns : &counted.waits.untold_ns) =
        times_wall(span->times);
    counted.waits.longest_ns = has_counts ? shares->current.length_ns : 0;
    if (span->sample->flags & SAMPLE_READS_COUNTED)
        count_reads(shares, span, &counted.waits);
    shares->visit(&counted, shares->context);
}

void wait_shares_walk(const Profile *profile, const Thread *thread, Range range, SpanVisitor *visit,
                      void *context)
{
    g_autoptr(Registry) sites = REGISTRY_OF(WaitSite);
    g_autoptr(Registry) parts = REGISTRY_OF(SitePart);
    const Sample *last = thread_last_sample(thread);
    WaitShares shares = {
        .profile = profile,
        .thread = thread,
        .range = range,
        .has_counts = last && last->flags & SAMPLE_SLEEPS_COUNTED,
        .period_ns = (double)profile_period_ns(profile),
        .sites = sites,
        .parts = parts,
        .visit = visit,
        .context = context,
    };
    if (shares.has_counts)
        gather(&shares);
    adopt_unseen_lengths(shares.by_length);
    share_by_neighbours(&shares);
    timeline_walk(profile, thread, range, count_span, &shares);
}
