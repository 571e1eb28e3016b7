#include "analysis/blame/holders.h"

#include "analysis/blame/sighting.h"
#include "analysis/model/frames.h"

#define ONE_PLACE_SHARE 0.3
#define ONE_RESOURCE_SHARE 0.9
enum {
    MAX_CHAIN = 16
};

/* What counts as the same thing to be doing. */
typedef struct {
    const char *what; /* a system call, an outsider's state, or NULL for running */
    const char *function;
    uintptr_t line;
} Activity;

struct Holders {
    const Query *query;
    HolderIndex *index;
    GHashTable *probes;   /* Group -> GArray of WaitProbe */
    Registry *activities; /* each one once, so that they compare as pointers */
};

static const char *doing_of(const Sample *sample)
{
    if (!sample->wait)
        return NULL;
    return sample->wait->kind == WAIT_STOPPED ? wait_kind_name(WAIT_STOPPED) : sample->wait->syscall;
}

static const Activity *activity_of(Holders *holders, const WaitProbe *probe, const Sample *sample,
                                   bool with_place)
{
    Activity key = {.what = sample ? doing_of(sample) : probe->wait->holder_state};
    if (with_place && sample && sample->stack) {
        const Frame *own = stack_own_code(sample->stack)->frame;
        key.function = !sample->wait && own->flags & FRAME_UNNAMED ? own->module->name : own->function;
        key.line = sample->wait ? own->line : 0;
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
        probe.wait = glimpses[i].holder.sample ? glimpses[i].holder.sample->wait : NULL;
        if (glimpses[i].activity == activity && probe.wait && probe.wait->holder &&
            probe.wait->holder->tid != probe.row->thread->tid)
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

/* Returns one link, and leaves in `probes` those for the next. */
static Holding *explain_link(Holders *holders, GArray *probes)
{
    g_autofree Glimpse *glimpses = g_new(Glimpse, probes->len);
    g_auto(Ranking) tids = {0};
    for (guint i = 0; i < probes->len; i++) {
        const WaitProbe *probe = &g_array_index(probes, WaitProbe, i);
        glimpses[i].holder = sight_holder(holders->query, holders->index, probe);
        ranking_add(&tids, GUINT_TO_POINTER(glimpses[i].holder.thread->tid), probe->weight_ns);
    }

    Ranked chief = rank_activities(holders, probes, glimpses, true);
    bool scattered = share_of(chief.weight, tids.total) < ONE_PLACE_SHARE;
    if (scattered)
        chief = rank_activities(holders, probes, glimpses, false);
    const Activity *activity = chief.key;
    g_auto(Ranking) resources = rank_resources(probes, glimpses, activity);
    Ranked resource = ranking_at(&resources, 0);
    Sighting typical = typical_holder(probes, glimpses, activity, resource.key);
    Holding holding = {
        .thread = typical.thread,
        .threads = ranking_size(&tids),
        .is_one_process = is_one_process(probes),
        .held_ns = tids.total,
        .resources =
            share_of(resource.weight, resources.total) >= ONE_RESOURCE_SHARE ? 1 : ranking_size(&resources),
        .scattered = scattered,
        .sample = typical.sample,
        .state = typical.sample ? "" : activity->what,
        .doing_ns = chief.weight,
    };
    follow_holders(probes, glimpses, activity);
    return g_memdup2(&holding, sizeof holding);
}

static bool repeats(const Holding *chain, const Holding *link)
{
    for (; chain; chain = chain->next)
        if (chain->thread == link->thread)
            return true;
    return false;
}

static Holding *explain_chain(Holders *holders, GArray *probes)
{
    Holding *chain = NULL, **end = &chain;
    for (int length = 0; probes->len && length < MAX_CHAIN; length++) {
        g_autoptr(Holding) link = explain_link(holders, probes);
        if (repeats(chain, link))
            break;
        *end = g_steal_pointer(&link);
        end = &(*end)->next;
    }
    return chain;
}

Holding *holders_explain(Holders *holders, const Group *group)
{
    g_autoptr(GArray) probes = g_array_copy(g_hash_table_lookup(holders->probes, group));
    return explain_chain(holders, probes);
}

Holding *holders_explain_latest(Holders *holders, const Row *row)
{
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(WaitProbe));
    if (row->wait && row->wait->holder)
        g_array_append_vals(probes, &(WaitProbe){row, row->thread, row->wait, LATEST, 1}, 1);
    return explain_chain(holders, probes);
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
