#include "analysis/blame/root_causes.h"

#include "analysis/blame/chain_ends.h"
#include "analysis/blame/wakers.h"
#include "analysis/tables/digest.h"

/* From this share, a process is not merged with others of its program. */
#define OWN_PROCESS_SHARE 0.25

enum {
    MAX_INSTANTS = 4000, /* enough for shares that are good to two points */
    MIN_INSTANTS = 200,
    MAX_SIGHTINGS = 1000 * 1000,
};

/* Time that chains have charged to a place; its row `is_charged`. Its key is the row's thread, stacks and
 * wait, with which a Row begins. */
typedef struct {
    Row row;
    uint64_t own_ns;
} CauseRow;

typedef struct {
    Registry *by_place;
    ChainWalker *walker;
} Charging;

static CauseRow *cause_row(Registry *rows, const Row *place)
{
    Row key = {place->thread, place->stack,        place->kernel_stack,
               place->wait,   .role = place->role, .is_charged = true};
    return registry_item(rows, &(CauseRow){.row = key});
}

static void charge(Registry *rows, Sighting end, Role role, uint64_t ns, uint64_t own_ns)
{
    const Sample *sample = end.sample;
    CauseRow *cause =
        cause_row(rows, &(Row){end.thread, sample->stack, sample->kernel_stack, sample->wait, .role = role});
    *(sample->wait ? &cause->row.times.blocked_ns : &cause->row.times.running_ns) += ns;
    cause->own_ns += own_ns;
}

/* Shares `ns` among the ends. Time at an end is its own if `all_own`, or if the chain began there. */
static void charge_chain(const Query *query, const Charging *charging, Sighting start, uint64_t time_ns,
                         uint64_t ns, bool all_own)
{
    const GArray *ends = chain_ends(charging->walker, start, time_ns);
    if (!ends->len)
        charge(charging->by_place, start, role_of(query->judge, start.thread, start.sample), ns, ns);
    for (uint64_t i = 0, left_ns = ns; i < ends->len; i++) {
        Sighting end = g_array_index(ends, Sighting, i);
        uint64_t part_ns = left_ns / (ends->len - i);
        left_ns -= part_ns;
        charge(charging->by_place, end, ROLE_ACTIVE, part_ns, all_own || end.thread == start.thread ? ns : 0);
    }
}

static void charge_elapsed_time(const Query *query, const Charging *charging)
{
    static const Sample unseen = {.state = SAMPLE_RUNNING};
    const Thread *first = ((const ThreadTotal *)query->threads->pdata[0])->thread;
    uint64_t length_ns = range_length(query->range);
    uint64_t most = CLAMP(MAX_SIGHTINGS / query->profile->threads->len, MIN_INSTANTS, MAX_INSTANTS);
    uint64_t count = CLAMP(2 * length_ns / profile_period_ns(query->profile), 1, most);
    for (uint64_t i = 0, begin_ns = query->range.begin_ns; i < count; i++) {
        uint64_t ns = (query->range.end_ns - begin_ns) / (count - i);
        uint64_t time_ns = begin_ns + (uint64_t)(wait_probes_offset(i) * (double)ns);
        Sighting start = chain_start(charging->walker, first->process->pid, time_ns);
        charge_chain(query, charging, start.sample ? start : (Sighting){first, &unseen}, time_ns, ns, true);
        begin_ns += ns;
    }
}

/* A row that has no holder or waker is its own cause, and goes into `ends` as it is, or as a copy for
 * digest_rows. */
static void charge_active_time(const Query *query, const Charging *charging, GPtrArray *ends, Arena *storage)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    for (guint i = 0; i < query->rows->len; i++) {
        Row *row = query->rows->pdata[i];
        if (row->role != ROLE_ACTIVE)
            continue;
        if (row->wait)
            g_ptr_array_add(row->wait->holder || row_leads_to_waker(query, row) ? held : ends, row);
        else
            g_ptr_array_add(ends, arena_copy(storage, row, sizeof *row));
    }
    Group all = {.rows = held};
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    g_ptr_array_add(groups, &all);
    g_autoptr(GHashTable) by_group = wait_probes_collect(query, groups);
    const GArray *probes = g_hash_table_lookup(by_group, &all);
    for (guint i = 0; i < probes->len; i++) {
        const WaitProbe *probe = &g_array_index(probes, WaitProbe, i);
        const Sample sample = {
            .stack = probe->row->stack, .kernel_stack = probe->row->kernel_stack, .wait = probe->wait};
        charge_chain(query, charging, (Sighting){probe->waiter, &sample}, probe->time_ns, probe->weight_ns,
                     false);
    }
}

static void add_cause(RootCauses *causes, const Group *group)
{
    RootCause cause = {.group = group};
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = rows_next(group->rows, i);
        cause.own_ns += row->is_charged ? ((const CauseRow *)row)->own_ns : times_wall(row->times);
    }
    if (!group->typical->wait) {
        cause.hot_spots = groups_of_hot_spots(group->rows);
        cause.hot_spot = cause.hot_spots->pdata[0];
    }
    g_array_append_val(causes->causes, cause);
}

static int compare_causes(const void *left, const void *right)
{
    return heavier_first(times_wall(((const RootCause *)left)->group->times),
                         times_wall(((const RootCause *)right)->group->times));
}

/* A filter on time alone leaves the command whole. */
static bool is_whole_command(const Query *query)
{
    const Filter *filter = query->filter;
    return query->profile->progress.flags & PROGRESS_WHOLE_COMMAND &&
           !(query->profile->start.flags & START_WHOLE_SYSTEM) && !filter->pids && !filter->thread &&
           filter_keeps_whole_threads(filter) && query->threads->len;
}

RootCauses *root_causes_of(const Query *query)
{
    RootCauses *causes = g_new(RootCauses, 1);
    *causes = (RootCauses){
        .of_elapsed = is_whole_command(query),
        .causes = g_array_new(FALSE, FALSE, sizeof(RootCause)),
        .rows = registry_new(offsetof(Row, times), sizeof(CauseRow)),
    };
    g_autoptr(ChainWalker) walker = chain_walker_new(query, causes->of_elapsed);
    const Charging charging = {causes->rows, walker};
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (causes->of_elapsed)
        charge_elapsed_time(query, &charging);
    else
        charge_active_time(query, &charging, rows, &causes->storage);
    for (guint i = 0; i < registry_size(causes->rows); i++)
        if (times_wall(((const Row *)registry_at(causes->rows, i))->times))
            g_ptr_array_add(rows, registry_at(causes->rows, i));
    for (guint i = 0; i < rows->len; i++)
        causes->whole_ns += times_wall(rows_next(rows, i)->times);
    digest_rows(rows, &causes->storage);
    causes->groups = groups_of_causes(rows);
    g_ptr_array_extend_and_steal(
        causes->groups, groups_of_programs(rows, (uint64_t)(OWN_PROCESS_SHARE * (double)causes->whole_ns)));
    for (guint i = 0; i < causes->groups->len; i++)
        add_cause(causes, causes->groups->pdata[i]);
    g_array_sort(causes->causes, compare_causes);
    return causes;
}

void root_causes_free(RootCauses *causes)
{
    for (guint i = 0; i < causes->causes->len; i++)
        g_clear_pointer(&g_array_index(causes->causes, RootCause, i).hot_spots, g_ptr_array_unref);
    g_array_unref(causes->causes);
    g_ptr_array_unref(causes->groups);
    registry_free(causes->rows);
    arena_clear(&causes->storage);
    g_free(causes);
}
