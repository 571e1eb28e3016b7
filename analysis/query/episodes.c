#include "analysis/query/episodes.h"

#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"
#include "analysis/model/seen_wait.h"
#include "base/clock.h"

enum {
    LEAST_LOOKS = 10,  /* that must find a loop in one call before that is taken for more than chance */
    NEARBY_LOOKS = 20, /* on each side of such a stretch */
    BUSY_LOOKS = 3,    /* of those in the same code show that the loop runs it again and again */
};

/* The place of a stretch is the innermost function that has this share of its looks. */
#define PLACE_SHARE 0.8

#define MARGIN_NS (60 * NS_PER_S)

/* Where a stack parts from that of the loop's poll: the first function that is not on the way to it. */
typedef struct {
    const Stack *site;
    const char *function; /* NULL if the stack is the loop's own code, or has nothing in common with it */
} LoopCall;

/* What is worked out once for each distinct sample. */
typedef struct {
    const Sample *key;
    bool is_judged;
    bool is_poll;
    bool runs_tasks;
    Role role;
    const Stack *poll; /* for which `call` was found */
    LoopCall call;
} SampleFacts;

typedef struct {
    const Query *query;
    const Thread *thread;
    Range range;
    EpisodeVisitor *visit;
    void *context;
    Registry *facts;
    LoopPoll poll;

    /* The wait or stretch that the latest span is part of. */
    Episode open;
    bool is_poll;
    LoopCall call;
    size_t first; /* the indexes of its samples */
    size_t last;
    SeenWait wait;
    uint64_t typical_ns;
} EpisodeWalk;

static bool is_loop_poll(const Wait *wait, Role role)
{
    if (wait->kind == WAIT_POLL)
        return true;
    if (*wait->event) /* PostgreSQL waits for its locks and timers in epoll too */
        return false;
    /* A poll of one socket or pipe has that one's kind. On a connection it is only a read with a timeout. */
    if (wait->kind == WAIT_NETWORK && !(wait->flags & WAIT_LISTENING))
        return false;
    return name_matches(wait->syscall, role == ROLE_ACTIVE ? "epoll*" : "*poll*|*select*");
}

static bool has_clients(const Wait *poll)
{
    return poll->flags & (WAIT_LISTENING | WAIT_INBOUND);
}

static const Stack *outer_part(const Stack *stack, uint32_t depth)
{
    while (stack->depth > depth)
        stack = stack->caller;
    return stack;
}

static LoopCall call_from_loop(const Stack *stack, const Stack *poll)
{
    if (!stack || !poll || stack->truncated || poll->truncated)
        return (LoopCall){0};
    uint32_t depth = MIN(stack->depth, poll->depth);
    LoopCall call = {0};
    for (stack = outer_part(stack, depth), poll = outer_part(poll, depth); stack;
         stack = stack->caller, poll = poll->caller)
        if (stack->frame->function != poll->frame->function)
            call = (LoopCall){.site = stack->caller, .function = stack->frame->function};
    return call.site ? call : (LoopCall){0};
}

static bool is_same_call(LoopCall a, LoopCall b)
{
    return a.function && a.function == b.function && a.site == b.site;
}

static const SampleFacts *facts_of(EpisodeWalk *walk, const Sample *sample)
{
    SampleFacts *facts = registry_item(walk->facts, &(SampleFacts){.key = sample});
    if (!facts->is_judged) {
        facts->is_judged = true;
        facts->role = role_of(walk->query->judge, walk->thread, sample);
        facts->is_poll = sample->wait && sample->stack && is_loop_poll(sample->wait, facts->role);
        facts->runs_tasks = facts->is_poll && stack_is_in_asyncio(sample->stack);
        /* A queue of requests makes a server's poll active, but while it lasts unbroken there is none. */
        if (facts->is_poll && has_clients(sample->wait) &&
            !(sample->wait->flags & (WAIT_OUTBOUND | WAIT_WRITING)))
            facts->role = ROLE_IDLE;
    }
    if (facts->poll != walk->poll.stack) {
        facts->poll = walk->poll.stack;
        facts->call = call_from_loop(stack_plain(sample->stack), facts->poll);
    }
    return facts;
}

static bool has_function(const Stack *stack, const char *function)
{
    while (stack && stack->frame->function != function)
        stack = stack->caller;
    return stack;
}

static void find_place(EpisodeWalk *walk, size_t first, size_t last)
{
    g_auto(Ranking) samples = {0};
    for (size_t i = first; i <= last; i++) {
        const Sample *sample = thread_sample(walk->thread, i).sample;
        if (is_same_call(facts_of(walk, sample)->call, walk->call))
            ranking_add(&samples, sample, 1);
    }
    walk->open.sample = ranking_at(&samples, 0).key ?: walk->open.sample;
    const Stack *place = stack_own_code(stack_plain(walk->open.sample->stack));
    for (; place->depth > walk->call.site->depth + 1; place = place->caller) {
        uint64_t looks = 0;
        for (guint i = 0; i < ranking_size(&samples); i++) {
            Ranked seen = ranking_at(&samples, i);
            looks +=
                has_function(((const Sample *)seen.key)->stack, place->frame->function) ? seen.weight : 0;
        }
        if (share_of(looks, samples.total) >= PLACE_SHARE)
            break;
    }
    walk->open.place = place;
}

/* Counts the looks that found the loop in the stretch's place, from `index` in the direction of `step` and as
 * far as its next rest. */
static guint looks_nearby(EpisodeWalk *walk, size_t index, int step)
{
    guint count = 0;
    for (int i = 0; i < NEARBY_LOOKS && (index += step) < walk->thread->samples->len; i++) {
        const Sample *sample = thread_sample(walk->thread, index).sample;
        const SampleFacts *facts = facts_of(walk, sample);
        if (facts->is_poll)
            break;
        count += !sample->wait && is_same_call(facts->call, walk->call) &&
                 has_function(sample->stack, walk->open.place->frame->function);
    }
    return count;
}

/* A poll that finds work returns at once, so no look sees it and the thread does not sleep. One long call is
 * told from many short ones by what surrounds it: the loop came to it and left it, and is not otherwise busy
 * there. */
static EpisodeProof judge_stretch(EpisodeWalk *walk)
{
    size_t first = walk->first, last = walk->last;
    if (first == last)
        return EPISODE_BRIEF;
    if (last - first + 1 < LEAST_LOOKS || walk->open.began_unseen)
        return EPISODE_UNPROVEN;
    find_place(walk, first, last);
    if (walk->open.ended_unseen)
        return EPISODE_UNPROVEN;
    return looks_nearby(walk, first, -1) + looks_nearby(walk, last, 1) < BUSY_LOOKS ? EPISODE_PROVEN
                                                                                    : EPISODE_UNPROVEN;
}

static bool is_wanted(const EpisodeWalk *walk)
{
    const Episode *episode = &walk->open;
    if (!episode->sample->wait)
        return walk->call.function;
    return walk->query->filter->idle == IDLE_SHOW || episode->role == ROLE_ACTIVE ||
           episode->role == ROLE_DELEGATING;
}

static void close_episode(EpisodeWalk *walk)
{
    Episode *episode = &walk->open;
    if (!episode->sample || !is_wanted(walk))
        return;
    if (episode->sample->wait) {
        episode->range =
            (Range){.begin_ns = walk->wait.begin_ns, .end_ns = walk->wait.begin_ns + walk->wait.length_ns};
        episode->proof = walk->wait.is_brief ? EPISODE_BRIEF : EPISODE_PROVEN;
    } else {
        episode->proof = judge_stretch(walk);
    }
    walk->visit(episode, walk->context);
}

static bool stays_in_call(const EpisodeWalk *walk, const Sample *sample, LoopCall call)
{
    bool has_whole_stack = sample->stack && !sample->stack->truncated;
    return !sample->wait && sample->flags & SAMPLE_NEVER_SLEPT &&
           (has_whole_stack ? is_same_call(call, walk->call) : walk->call.function != NULL);
}

static void open_episode(EpisodeWalk *walk, const Span *span, bool follows)
{
    const SampleFacts *facts = facts_of(walk, span->sample);
    if (facts->is_poll) {
        /* It ran between two polls, and no look saw that. */
        if (follows && walk->is_poll)
            walk->visit(&(Episode){.thread = walk->thread, .proof = EPISODE_BRIEF, .poll = walk->poll},
                        walk->context);
        walk->poll = (LoopPoll){.stack = stack_plain(span->sample->stack),
                                .has_clients = has_clients(span->sample->wait) || facts->runs_tasks};
    }
    walk->is_poll = facts->is_poll;
    walk->call = facts->is_poll ? (LoopCall){0} : facts->call;
    walk->open = (Episode){
        .thread = walk->thread,
        .range = span->range,
        .sample = span->sample,
        .role = facts->role,
        .poll = walk->call.function ? walk->poll : (LoopPoll){0},
        .began_unseen = !follows,
    };
    walk->first = span->index;
    if (span->sample->wait)
        walk->wait = seen_wait_at(walk->query->profile, walk->thread, span->index, walk->range);
    walk->typical_ns = 0;
}

static void extend_episode(EpisodeWalk *walk, const Span *span)
{
    Episode *episode = &walk->open;
    episode->range.end_ns = span->range.end_ns;
    walk->last = span->index;
    times_add(&episode->times, span->times);
    /* Its resource and holder may be found, or change, while it waits. */
    if (span->sample->state == SAMPLE_BLOCKED && range_length(span->range) > walk->typical_ns) {
        walk->typical_ns = range_length(span->range);
        episode->sample = span->sample;
        episode->role = facts_of(walk, span->sample)->role;
    }
}

static void take_span(const Span *span, void *context)
{
    EpisodeWalk *walk = context;
    if (!range_length(span->range))
        return;
    bool follows = walk->open.sample && span->range.begin_ns == walk->open.range.end_ns;
    bool stays = follows && (walk->open.sample->wait
                                 ? span->index < walk->wait.end
                                 : stays_in_call(walk, span->sample, facts_of(walk, span->sample)->call));
    if (!stays) {
        walk->open.ended_unseen = !follows;
        close_episode(walk);
        open_episode(walk, span, follows);
    }
    extend_episode(walk, span);
}

void episodes_walk(const Query *query, const Thread *thread, EpisodeVisitor *visit, void *context)
{
    g_autoptr(Registry) facts = registry_new(sizeof(void *), sizeof(SampleFacts));
    Range range = query->range;
    range.begin_ns -= MIN(range.begin_ns, MARGIN_NS);
    range.end_ns += MIN(profile_end_ns(query->profile) - range.end_ns, MARGIN_NS);
    EpisodeWalk walk = {
        .query = query, .thread = thread, .range = range, .visit = visit, .context = context, .facts = facts};
    timeline_walk(query->profile, thread, range, take_span, &walk);
    walk.open.ended_unseen = true;
    close_episode(&walk);
}

const Stack *episode_code(const Episode *episode)
{
    return episode->place ?: stack_own_code(stack_plain(episode->sample->stack));
}
