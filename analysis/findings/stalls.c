#include "analysis/findings/stalls.h"

#include "analysis/idle/rule.h"
#include "base/clock.h"

#include <math.h>

enum {
    LEAST_UNUSUAL_NS = 100 * NS_PER_MS,
    UNUSUAL_FACTOR = 5,
    LEAST_SEEN = 5,     /* episodes in a place, before any length is usual there */
    LEAST_IN_A_ROW = 3, /* that do as well, if they fill most of one thread's time */
    MOST_OUTLIERS = 3,  /* that are set aside before asking what is still normal */
    BRIEF_PERIODS =
        2, /* two looks are never further apart, so one that a single look saw is mostly shorter */
    SHALLOW_FRAMES = 4,

    MOST_LISTED = 20,
    MOST_LISTED_BY_LENGTH = 1000, /* with --longer-than */
    MOST_USUAL_PER_PLACE = 2,

    BUCKETS_PER_OCTAVE = 4,
    BUCKETS = 24 * BUCKETS_PER_OCTAVE, /* from a millisecond to hours */
};

#define NORMAL_QUANTILE 0.9
#define NEAR_USUAL_SHARE 0.8
#define NO_CPU_SHARE 0.8
#define START_UP_NS (10 * NS_PER_S)

typedef struct {
    uint64_t count;
    uint64_t total_ns;
} LengthBucket;

/* Those of one thread in one place. */
typedef struct {
    const Thread *thread;
    uint64_t count;
    uint64_t first_ns;
    uint64_t total_ns;
} PlaceVisits;

/* The episodes of one wait at one stack, or of the event loop that polls there. */
typedef struct {
    struct {
        const Stack *stack;
        const char *syscall; /* NULL for a loop */
    } key;
    uint64_t seen;
    uint64_t brief;
    LengthBucket *buckets; /* of the others; NULL while there are none */
    GArray *longest;       /* of Episode, longest first; NULL while there are none */
    PlaceVisits visits;    /* of the latest thread */
    bool recurs;           /* one thread came back often, as opposed to many being caught by one event */
} StallPlace;

typedef struct {
    const Query *query;
    const StackFilter *stack_filter;
    const ThreadTotal *thread;
    Registry *places;
    guint most_listed;
    bool takes_unfinished; /* see is_unfinished_stretch */
    uint64_t total;
} StallSearch;

static StallPlace *loop_of(const StallSearch *search, const Episode *episode)
{
    return registry_item(search->places, &(StallPlace){.key.stack = episode->poll.stack});
}

static StallPlace *place_of(const StallSearch *search, const Episode *episode)
{
    const Sample *sample = episode->sample;
    if (!sample || !sample->wait)
        return loop_of(search, episode);
    return registry_item(search->places, &(StallPlace){.key = {.stack = stack_plain(sample->stack),
                                                               .syscall = sample->wait->syscall}});
}

/* Whether the thread now counts as coming back often. */
static bool add_visit(PlaceVisits *visits, const Episode *episode)
{
    if (visits->thread != episode->thread)
        *visits = (PlaceVisits){.thread = episode->thread, .first_ns = episode->range.begin_ns};
    visits->count++;
    visits->total_ns += range_length(episode->range);
    Range all = {visits->first_ns, episode->range.end_ns};
    return visits->count >= LEAST_SEEN ||
           (visits->count >= LEAST_IN_A_ROW && visits->total_ns > range_length(all) / 2);
}

static void tally(StallPlace *place, const Episode *episode)
{
    place->seen++;
    place->recurs |= add_visit(&place->visits, episode);
    if (episode->proof == EPISODE_BRIEF) {
        place->brief++;
        return;
    }
    uint64_t ns = range_length(episode->range);
    size_t index = (size_t)(BUCKETS_PER_OCTAVE * log2(1 + (double)ns / NS_PER_MS));
    place->buckets = place->buckets ?: g_new0(LengthBucket, BUCKETS);
    LengthBucket *bucket = &place->buckets[MIN(index, BUCKETS - 1)];
    bucket->count++;
    bucket->total_ns += ns;
}

/* The length of the episode that has `rank` shorter ones, or 0 if it was brief. */
static uint64_t length_at(const StallPlace *place, uint64_t rank)
{
    if (rank < place->brief)
        return 0;
    rank -= place->brief;
    const LengthBucket *bucket = place->buckets;
    for (; rank >= bucket->count; bucket++)
        rank -= bucket->count;
    return bucket->total_ns / bucket->count;
}

static bool passes_filter(const StallSearch *search, const Episode *episode)
{
    const Filter *filter = search->query->filter;
    return range_length(episode->range) > filter->longer_than_ns &&
           range_length(range_intersect(episode->range, search->query->range)) &&
           2 * times_wall(filter_times(filter, episode->times)) >= times_wall(episode->times) &&
           filter_keeps_wait(filter, episode->sample->wait) &&
           stack_filter_keeps(search->stack_filter, episode->sample->stack, episode->sample->kernel_stack);
}

/* A thread that does nothing but wait for its helpers is not held up by them. */
static bool only_delegates(const StallSearch *search, const Episode *episode)
{
    return episode->role == ROLE_DELEGATING && search->thread->role != ROLE_ACTIVE &&
           !episode->poll.has_clients && search->query->filter->idle != IDLE_SHOW;
}

static uint64_t kept_ns(const StallPlace *place, guint index)
{
    return range_length(g_array_index(place->longest, Episode, index).range);
}

/* Of those that are too short to be unusual, only the first few can be listed. */
static bool is_outranked(const StallSearch *search, const StallPlace *place, guint index)
{
    return !search->query->filter->longer_than_ns && index >= MOST_USUAL_PER_PLACE &&
           kept_ns(place, index - MOST_USUAL_PER_PLACE) < LEAST_UNUSUAL_NS;
}

static void keep_if_long(const StallSearch *search, StallPlace *place, const Episode *episode)
{
    place->longest = place->longest ?: g_array_new(FALSE, FALSE, sizeof(Episode));
    guint index = place->longest->len;
    while (index && kept_ns(place, index - 1) < range_length(episode->range))
        index--;
    if (index == search->most_listed || is_outranked(search, place, index))
        return;
    g_array_insert_vals(place->longest, index, episode, 1);
    g_array_set_size(place->longest, MIN(place->longest->len, search->most_listed));
}

/* Only its end could prove it to be one call. But a loop that has not been seen at its poll for so long fails
 * its clients either way. */
static bool is_unfinished_stretch(const Episode *episode)
{
    return episode->proof == EPISODE_UNPROVEN && episode->ended_unseen && episode->place &&
           episode->poll.has_clients && range_length(episode->range) >= STALL_LEAST_UNFINISHED_NS;
}

static void take_episode(const Episode *episode, void *context)
{
    StallSearch *search = context;
    StallPlace *place = place_of(search, episode);
    tally(place, episode);
    if (place->key.syscall && episode->poll.stack)
        tally(loop_of(search, episode), episode);
    bool counts =
        episode->proof == EPISODE_PROVEN || (search->takes_unfinished && is_unfinished_stretch(episode));
    if (counts && passes_filter(search, episode) && !only_delegates(search, episode)) {
        keep_if_long(search, place, episode);
        search->total++;
    }
}

/* When a person, a client or an event comes is not up to the program. */
static bool awaits_input(const Wait *wait)
{
    if (wait->flags & WAIT_WRITING || (wait->flags & WAIT_OUTBOUND && !(wait->flags & WAIT_KEPT_ALIVE)))
        return false;
    return wait->kind == WAIT_TERMINAL || wait->kind == WAIT_POLL ||
           wait->flags & (WAIT_INBOUND | WAIT_LISTENING);
}

/* A helper that waits on a condition so near its start is between jobs more likely than held up. */
static bool may_await_work(const Episode *episode)
{
    const Wait *wait = episode->sample->wait;
    return wait->kind == WAIT_CONDITION && !wait->holder && !episode->poll.stack &&
           episode->thread->tid != episode->thread->process->pid &&
           count_own_frames(episode->sample->stack, false) <= SHALLOW_FRAMES;
}

static bool holds_up_work(const Episode *episode)
{
    const Wait *wait = episode->sample->wait;
    return (episode->role == ROLE_ACTIVE || episode->role == ROLE_DELEGATING) &&
           !(wait && (awaits_input(wait) || may_await_work(episode)));
}

static bool may_be_unusual(const Episode *episode)
{
    return range_length(episode->range) >= LEAST_UNUSUAL_NS && holds_up_work(episode);
}

/* Waits vary, so one has to be far from nearly all the others. A loop's clients suffer from every long turn,
 * so those are compared with the median. */
static Stall compare(const StallSearch *search, const Episode *episode, const StallPlace *place)
{
    Stall stall = {.episode = *episode, .seen = place->seen};
    if (place->seen < LEAST_SEEN)
        return stall;
    bool is_loop = !place->key.syscall;
    uint64_t brief_ns = BRIEF_PERIODS * profile_period_ns(search->query->profile);
    uint64_t median_ns = length_at(place, (place->seen - 1) / 2);
    uint64_t others = place->seen - MIN(MOST_OUTLIERS, place->seen / 2);
    uint64_t normal_ns = is_loop ? median_ns : length_at(place, (uint64_t)(NORMAL_QUANTILE * (double)others));
    stall.is_unusual =
        may_be_unusual(episode) && range_length(episode->range) / UNUSUAL_FACTOR >= (normal_ns ?: brief_ns);
    if (stall.is_unusual || place->recurs) {
        stall.usual_source = is_loop ? USUAL_OF_LOOP : USUAL_OF_PLACE;
        stall.usual_ns = median_ns ?: brief_ns;
        stall.usual_is_bound = is_loop || !median_ns;
    }
    return stall;
}

/* With nothing to compare it with. */
static bool is_unusual_in_itself(const Episode *episode)
{
    const Wait *wait = episode->sample->wait;
    return may_be_unusual(episode) && (!wait || wait->kind == WAIT_LOCK || wait->kind == WAIT_STOPPED);
}

static Stall judge(const StallSearch *search, const Episode *episode)
{
    Stall stall = compare(search, episode, place_of(search, episode));
    if (!stall.is_unusual && episode->poll.has_clients) {
        Stall in_loop = compare(search, episode, loop_of(search, episode));
        stall = in_loop.is_unusual ? in_loop : stall;
    }
    stall.is_unusual |= stall.usual_source == USUAL_UNKNOWN && is_unusual_in_itself(episode);
    return stall;
}

static void list_place(const StallSearch *search, const StallPlace *place, GArray *list)
{
    for (guint i = 0, usual = 0; place->longest && i < place->longest->len; i++) {
        Stall stall = judge(search, &g_array_index(place->longest, Episode, i));
        if (stall.is_unusual || search->query->filter->longer_than_ns || usual++ < MOST_USUAL_PER_PLACE)
            g_array_append_val(list, stall);
    }
}

static int longer_first(const void *left, const void *right)
{
    const Stall *a = left, *b = right;
    return heavier_first(range_length(a->episode.range), range_length(b->episode.range));
}

static int unusual_first(const void *left, const void *right)
{
    const Stall *a = left, *b = right;
    return b->is_unusual - a->is_unusual ?: longer_first(a, b);
}

static void places_free(Registry *places)
{
    for (guint i = 0; i < registry_size(places); i++) {
        StallPlace *place = registry_at(places, i);
        g_free(place->buckets);
        g_clear_pointer(&place->longest, g_array_unref);
    }
    registry_free(places);
}

static Stalls search_stalls(const Query *query, bool takes_unfinished)
{
    g_autoptr(StackFilter) stack_filter = stack_filter_new(query->filter, query->profile);
    StallSearch search = {
        .query = query,
        .stack_filter = stack_filter,
        .places = REGISTRY_OF(StallPlace),
        .takes_unfinished = takes_unfinished,
        .most_listed = query->filter->longer_than_ns ? MOST_LISTED_BY_LENGTH : MOST_LISTED,
    };
    for (guint i = 0; i < query->threads->len; i++) {
        search.thread = query->threads->pdata[i];
        episodes_walk(query, search.thread->thread, take_episode, &search);
    }
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Stall));
    for (guint i = 0; i < registry_size(search.places); i++)
        list_place(&search, registry_at(search.places, i), list);
    places_free(search.places);
    g_array_sort(list, unusual_first);
    g_array_set_size(list, MIN(list->len, search.most_listed));
    g_array_sort(list, longer_first);
    return (Stalls){.list = list, .total = search.total};
}

Stalls stalls_of(const Query *query)
{
    return search_stalls(query, false);
}

/* A loop that has been told to end stays away from its poll while it tidies up. */
static bool is_shutdown(const Episode *episode)
{
    TimedSample last = thread_sample(episode->thread, episode->thread->samples->len - 1);
    return !episode->sample->wait && last.sample->state == SAMPLE_GONE &&
           last.time_ns < episode->range.begin_ns + STALL_LEAST_UNFINISHED_NS;
}

static bool has_children(const Profile *profile, const Process *process)
{
    for (guint i = 0; i < profile->processes->len; i++)
        if (((const Process *)profile->processes->pdata[i])->parent_pid == process->pid)
            return true;
    return false;
}

/* A supervisor is known by the share of its time that it dozes, and its own start-up hides that at first. */
static bool may_be_new_supervisor(const Profile *profile, const Episode *episode)
{
    const Thread *thread = episode->thread;
    const Wait *wait = episode->sample->wait;
    bool dozes = wait && (wait->kind == WAIT_SLEEP || (wait->kind == WAIT_PIPE && wait->flags & WAIT_TIMED));
    return dozes && !episode->poll.has_clients && thread->tid == thread->process->pid &&
           episode->range.begin_ns < thread_sample(thread, 0).time_ns + START_UP_NS &&
           has_children(profile, thread->process);
}

static bool is_alarming(const Profile *profile, const Stall *stall, uint64_t limit_ns)
{
    /* Where the usual length is about the limit, chance decides which of the two is longer. */
    bool is_near_usual = share_of(stall->usual_ns, range_length(stall->episode.range)) >= NEAR_USUAL_SHARE;
    bool is_usual = !stall->is_unusual && stall->usual_source != USUAL_UNKNOWN &&
                    (stall->usual_ns >= limit_ns || is_near_usual);
    return holds_up_work(&stall->episode) && !is_usual && !is_shutdown(&stall->episode) &&
           !may_be_new_supervisor(profile, &stall->episode);
}

Stalls stalls_past(const Query *query, uint64_t limit_ns)
{
    /* The rows stay those of all the time, by which a thread's role is judged. */
    Filter filter = *query->filter;
    filter.longer_than_ns = limit_ns;
    Query limited = *query;
    limited.filter = &filter;
    Stalls stalls = search_stalls(&limited, true);
    for (guint i = stalls.list->len; i-- > 0;)
        if (!is_alarming(query->profile, &g_array_index(stalls.list, Stall, i), limit_ns))
            g_array_remove_index(stalls.list, i);
    return stalls;
}

void stalls_clear(Stalls *stalls)
{
    g_clear_pointer(&stalls->list, g_array_unref);
}

Row stall_row(const Stall *stall)
{
    const Episode *episode = &stall->episode;
    return (Row){
        .thread = episode->thread,
        .stack = episode->sample->stack,
        .kernel_stack = episode->sample->kernel_stack,
        .wait = episode->sample->wait,
        .times = episode->times,
        .role = episode->role,
    };
}

bool stall_lacks_cpu(const Stall *stall)
{
    return share_of(stall->episode.times.runnable_ns, times_wall(stall->episode.times)) >= NO_CPU_SHARE;
}
