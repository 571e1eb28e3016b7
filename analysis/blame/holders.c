#include "analysis/blame/holders.h"

#include "analysis/blame/sighting.h"
#include "analysis/blame/wakers.h"
#include "analysis/model/frames.h"

#define ONE_PLACE_SHARE 0.3
#define ONE_RESOURCE_SHARE 0.9
enum {
    MAX_CHAIN = 16,
    MAX_RANGE_PROBES = 200,
};

/* What counts as the same thing to be doing. */
typedef struct {
    const char *what; /* a wait event or system call, an outsider's state, or NULL for running */
    const char *function;
    uintptr_t line;
    uintptr_t is_lock; /* one line may both take a lock and sleep, each in a futex */
} Activity;

struct Holders {
    const Query *query;
    HolderIndex *index;
    GHashTable *probes;   /* Group -> GArray of WaitProbe */
    Registry *activities; /* each one once, so that they compare as pointers */
};

/* The wait of the probe's holder, whose sample is NULL if it was not profiled. */
static const Wait *wait_of_holder(const WaitProbe *probe, const Sample *sample)
{
    return sample ? sample->wait : probe->wait->holder_wait;
}

static const char *doing_of(const WaitProbe *probe, const Sample *sample)
{
    const Wait *wait = wait_of_holder(probe, sample);
    if (!wait)
        return sample ? NULL : probe->wait->holder_state;
    return wait->kind == WAIT_STOPPED ? wait_kind_name(WAIT_STOPPED)
           : *wait->event             ? wait->event
                                      : wait->syscall;
}

static const Activity *activity_of(Holders *holders, const WaitProbe *probe, const Sample *sample,
                                   bool with_place)
{
    Activity key = {.what = doing_of(probe, sample)};
    if (with_place && sample && sample->stack) {
        const Frame *own = stack_own_code(sample->stack)->frame;
        key.function = !sample->wait && own->flags & FRAME_UNNAMED ? own->module->name : own->function;
        key.line = sample->wait ? own->line : 0;
        key.is_lock = sample->wait && sample->wait->kind == WAIT_LOCK;
    }
    return registry_item(holders->activities, &key);
}

typedef struct {
    Sighting holder;
    const Activity *activity;
} Glimpse;

/* Leaves in `probes` the waits of the holders that were doing `activity`, unless they lead back to the start.
 */
static void follow_holders(GArray *probes, const Glimpse *glimpses, const Activity *activity)
{
    guint kept = 0;
    for (guint i = 0; i < probes->len; i++) {
        WaitProbe probe = g_array_index(probes, WaitProbe, i);
        probe.waiter = glimpses[i].holder.thread;
        probe.wait = wait_of_holder(&probe, glimpses[i].holder.sample);
        probe.stack = glimpses[i].holder.sample ? glimpses[i].holder.sample->stack : NULL;
        if (glimpses[i].activity == activity && probe.wait &&
            (!probe.wait->holder || probe.wait->holder->tid != probe.row->thread->tid))
            g_array_index(probes, WaitProbe, kept++) = probe;
    }
    g_array_set_size(probes, kept);
}

static const char *resource_of(const Sample *sample)
{
    return sample && sample->wait && *sample->wait->resource ? sample->wait->resource : NULL;
}

static Ranking rank_resources(const GArray *probes, const Glimpse *glimpses, const Activity *activity)
{
    Ranking resources = {0};
    for (guint i = 0; i < probes->len; i++) {
        const char *resource = resource_of(glimpses[i].holder.sample);
        if (glimpses[i].activity == activity && resource)
            ranking_add(&resources, resource, g_array_index(probes, WaitProbe, i).weight_ns);
    }
    return resources;
}

/* Of the holders that were doing `activity`: the heaviest thread, and a sample with the heaviest stack among
 * those on `resource`. */
static Sighting typical_holder(const GArray *probes, const Glimpse *glimpses, const Activity *activity,
                               const char *resource)
{
    g_auto(Ranking) threads = {0};
    g_auto(Ranking) stacks = {0};
    for (guint i = 0; i < probes->len; i++) {
        if (glimpses[i].activity != activity)
            continue;
        Sighting holder = glimpses[i].holder;
        uint64_t weight_ns = g_array_index(probes, WaitProbe, i).weight_ns;
        ranking_add(&threads, holder.thread, weight_ns);
        if (resource_of(holder.sample) == resource)
            ranking_add(&stacks, holder.sample ? stack_plain(holder.sample->stack) : NULL, weight_ns);
    }
    Sighting typical = {.thread = ranking_at(&threads, 0).key};
    for (guint i = 0; i < probes->len && !typical.sample; i++) {
        const Sample *sample = glimpses[i].holder.sample;
        if (glimpses[i].activity == activity && sample &&
            stack_plain(sample->stack) == ranking_at(&stacks, 0).key && resource_of(sample) == resource)
            typical.sample = sample;
    }
    return typical;
}

/* A wait for which `holder` was doing `activity`. */
static const Wait *wait_behind(const GArray *probes, const Glimpse *glimpses, const Activity *activity,
                               const Thread *holder)
{
    guint i = 0;
    while (i + 1 < probes->len && (glimpses[i].activity != activity || glimpses[i].holder.thread != holder))
        i++;
    return g_array_index(probes, WaitProbe, i).wait;
}

/* Notes each holder's activity, and returns the heaviest. */
static Ranked rank_activities(Holders *holders, const GArray *probes, Glimpse *glimpses, bool with_place)
{
    g_auto(Ranking) activities = {0};
    for (guint i = 0; i < probes->len; i++) {
        const WaitProbe *probe = &g_array_index(probes, WaitProbe, i);
        glimpses[i].activity = activity_of(holders, probe, glimpses[i].holder.sample, with_place);
        ranking_add(&activities, glimpses[i].activity, probe->weight_ns);
    }
    return ranking_at(&activities, 0);
}

static bool is_one_process(const GArray *probes)
{
    const Process *first = g_array_index(probes, WaitProbe, 0).wait->holder->process;
    for (guint i = 0; i < probes->len; i++) {
        const Wait *wait = g_array_index(probes, WaitProbe, i).wait;
        if (!(wait->flags & WAIT_HOLDER_IS_PROCESS) || wait->holder->process->pid != first->pid)
            return false;
    }
    return true;
}

static bool have_holders(const GArray *probes)
{
    for (guint i = 0; i < probes->len; i++)
        if (g_array_index(probes, WaitProbe, i).wait->holder)
            return true;
    return false;
}

/* A Glimpse of each probe's holder, or else of each one's waker. Drops the probes that have none. */
static GArray *sight_all(const Holders *holders, GArray *probes, bool of_wakers)
{
    GArray *glimpses = g_array_sized_new(FALSE, FALSE, sizeof(Glimpse), probes->len);
    for (guint i = 0; i < probes->len; i++) {
        WaitProbe probe = g_array_index(probes, WaitProbe, i);
        Sighting seen = of_wakers            ? sight_waker(holders->query, &probe)
                        : probe.wait->holder ? sight_holder(holders->query, holders->index, &probe)
                                             : (Sighting){0};
        if (!seen.thread || (of_wakers && seen.thread == probe.row->thread))
            continue;
        g_array_index(probes, WaitProbe, glimpses->len) = probe;
        g_array_append_vals(glimpses, &(Glimpse){.holder = seen}, 1);
    }
    g_array_set_size(probes, glimpses->len);
    return glimpses;
}

/* Returns one link or NULL, and leaves in `probes` those for the next. */
static Holding *explain_link(Holders *holders, GArray *probes)
{
    bool is_waker = !have_holders(probes);
    g_autoptr(GArray) sighted = sight_all(holders, probes, is_waker);
    Glimpse *glimpses = &g_array_index(sighted, Glimpse, 0);
    if (!probes->len)
        return NULL;
    g_auto(Ranking) tids = {0};
    for (guint i = 0; i < probes->len; i++)
        ranking_add(&tids, GUINT_TO_POINTER(glimpses[i].holder.thread->tid),
                    g_array_index(probes, WaitProbe, i).weight_ns);

    Ranked chief = rank_activities(holders, probes, glimpses, true);
    bool scattered = share_of(chief.weight, tids.total) < ONE_PLACE_SHARE;
    if (scattered)
        chief = rank_activities(holders, probes, glimpses, false);
    const Activity *activity = chief.key;
    g_auto(Ranking) resources = rank_resources(probes, glimpses, activity);
    Ranked resource = ranking_at(&resources, 0);
    Sighting typical = typical_holder(probes, glimpses, activity, resource.key);
    const Wait *behind = wait_behind(probes, glimpses, activity, typical.thread);
    Holding holding = {
        .thread = typical.thread,
        .threads = ranking_size(&tids),
        .is_one_process = !is_waker && is_one_process(probes),
        .is_waker = is_waker,
        .held_ns = tids.total,
        .resources =
            share_of(resource.weight, resources.total) >= ONE_RESOURCE_SHARE ? 1 : ranking_size(&resources),
        .scattered = scattered,
        .sample = typical.sample,
        .wait = typical.sample ? typical.sample->wait : behind->holder_wait,
        .state = typical.sample ? "" : behind->holder_state,
        .doing_ns = chief.weight,
        .activity = activity,
    };
    follow_holders(probes, glimpses, activity);
    return g_memdup2(&holding, sizeof holding);
}

/* Where threads take turns to wake each other, the heaviest of one link may well be that of the next. */
static bool repeats(const Holding *chain, const Holding *link)
{
    for (; chain; chain = chain->next)
        if (chain->thread == link->thread &&
            (!link->is_waker || link->threads == 1 || chain->sample == link->sample))
            return true;
    return false;
}

static Holding *explain_chain(Holders *holders, GArray *probes)
{
    Holding *chain = NULL, **end = &chain;
    for (int length = 0; probes->len && length < MAX_CHAIN; length++) {
        g_autoptr(Holding) link = explain_link(holders, probes);
        if (!link || repeats(chain, link))
            break;
        *end = g_steal_pointer(&link);
        end = &(*end)->next;
    }
    return chain;
}

const GArray *holders_probes(const Holders *holders, const Group *group)
{
    return g_hash_table_lookup(holders->probes, group);
}

Holding *holders_explain(Holders *holders, const Group *group)
{
    g_autoptr(GArray) probes = g_array_copy(g_hash_table_lookup(holders->probes, group));
    return explain_chain(holders, probes);
}

Holding *holders_explain_probe(Holders *holders, const WaitProbe *probe)
{
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(WaitProbe));
    return explain_chain(holders, g_array_append_vals(probes, probe, 1));
}

Holding *holders_explain_range(Holders *holders, const Row *row, Range range)
{
    const Profile *profile = holders->query->profile;
    uint64_t count = CLAMP(range_length(range) / profile_period_ns(profile), 1, MAX_RANGE_PROBES);
    uint64_t step_ns = range_length(range) / count;
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(WaitProbe));
    for (uint64_t i = 0; i < count; i++) {
        uint64_t time_ns =
            range.begin_ns + i * step_ns + (uint64_t)(wait_probes_offset(i + 1) * (double)step_ns);
        const Sample *sample = timeline_sample_at(profile, row->thread, time_ns);
        WaitProbe probe = {.row = row,
                           .waiter = row->thread,
                           .wait = sample ? sample->wait : NULL,
                           .time_ns = time_ns,
                           .weight_ns = step_ns,
                           .stack = sample ? sample->stack : NULL};
        if (probe.wait)
            g_array_append_val(probes, probe);
    }
    return explain_chain(holders, probes);
}

Holding *holders_explain_latest(Holders *holders, const Row *row)
{
    WaitProbe probe = {
        .row = row, .waiter = row->thread, .wait = row->wait, .time_ns = LATEST, .weight_ns = 1};
    return row->wait && row->wait->holder ? holders_explain_probe(holders, &probe) : NULL;
}

void holding_free(Holding *holding)
{
    for (Holding *next; holding; holding = next) {
        next = holding->next;
        g_free(holding);
    }
}

Holders *holders_new(const Query *query, const GPtrArray *groups)
{
    Holders *holders = g_new(Holders, 1);
    *holders = (Holders){
        .query = query,
        .index = holder_index_new(query->profile),
        .probes = wait_probes_collect(query, groups),
        .activities = registry_new(sizeof(Activity), sizeof(Activity)),
    };
    return holders;
}

void holders_free(Holders *holders)
{
    holder_index_free(holders->index);
    g_hash_table_unref(holders->probes);
    registry_free(holders->activities);
    g_free(holders);
}
