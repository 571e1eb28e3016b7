#include "analysis/diff/tally.h"

#include "analysis/frames.h"
#include "analysis/hash.h"
#include "analysis/stack_costs.h"

/* One path of calls to a change. */
typedef struct {
    struct {
        Change *change;
        uintptr_t callers; /* a hash: a collision would only spoil an example */
    } key;
    double scaled_ns[SIDE_COUNT];
    const Row *longest[SIDE_COUNT];
} Route;

typedef struct {
    Diff *diff;
    Registry *routes;
} Tally;

/* One thread's way through the changes. */
typedef struct {
    Diff *diff;
    Side side;
    const Change *last; /* NULL after time that is not compared */
    uint64_t last_end_ns;
    bool was_in_total;
} Walk;

static bool depends_on_others(const Row *row)
{
    const unsigned kinds = 1 << WAIT_LOCK | 1 << WAIT_CONDITION | 1 << WAIT_CHILD | 1 << WAIT_PIPE;
    const Wait *wait = row->wait;
    if (wait && wait->holder)
        return !(wait->holder->process->flags & PROCESS_OUTSIDE);
    return wait && kinds & 1U << wait->kind;
}

static void add_route(Tally *tally, Side side, Change *change, const Row *row)
{
    guint callers = 0;
    for (const Stack *stack = row->stack; stack; stack = stack->caller)
        callers = hash_mix(callers, (uintptr_t)stable_name_of(tally->diff->names, stack->frame));
    Route *route = registry_item(tally->routes, &(Route){.key = {change, callers}});
    route->scaled_ns[side] += (double)times_wall(row->times) * diff_scale(tally->diff, side);
    if (!route->longest[side] || times_wall(row->times) > times_wall(route->longest[side]->times))
        route->longest[side] = row;
}

static void add_row(Tally *tally, Side side, const Row *row)
{
    StableNames *names = tally->diff->names;
    Change wanted = {.key.function =
                         stable_name_of(names, stack_own_code(scope_stack((Scope){0}, row).outer)->frame)};
    if (row->wait) {
        wanted.key.kind = wait_kind_name(row->wait->kind);
        wanted.key.syscall = stable_text(names, row->wait->syscall);
    }
    Change *change = registry_item(tally->diff->places, &wanted);
    Presence *presence = &change->sides[side];
    times_add(&presence->times, row->times);
    presence->idle_ns += row->role == ROLE_IDLE ? times_wall(row->times) : 0;
    presence->dependent_ns += depends_on_others(row) ? times_wall(row->times) : 0;
    g_hash_table_insert(tally->diff->by_row, (Row *)row, change);
    add_route(tally, side, change, row);
}

/* A wait that is idle in one recording alone is compared, and with all of its time in both. */
static bool is_compared(const Diff *diff, const Change *change)
{
    for (Side side = BEFORE; side < SIDE_COUNT; side++)
        if (2 * change->sides[side].idle_ns < times_wall(change->sides[side].times))
            return true;
    return diff->queries[BEFORE]->filter->idle == IDLE_SHOW;
}

/* NULL if the row is not compared. */
static Change *change_of(const Diff *diff, const Row *row)
{
    Change *change = g_hash_table_lookup(diff->by_row, row);
    return is_compared(diff, change) ? change : NULL;
}

bool diff_counts_row(const Diff *diff, const Row *row)
{
    return change_of(diff, row) && row->role != ROLE_DELEGATING;
}

static void count_visit(const Span *span, const Row *row, void *context)
{
    Walk *walk = context;
    Change *change = change_of(walk->diff, row);
    bool in_total = diff_counts_row(walk->diff, row);
    bool after_gap = span->range.begin_ns != walk->last_end_ns;
    if (change && (change != walk->last || after_gap))
        change->sides[walk->side].visits++;
    if (in_total && (!walk->was_in_total || after_gap))
        walk->diff->total.sides[walk->side].visits++;
    walk->last = change;
    walk->last_end_ns = span->range.end_ns;
    walk->was_in_total = in_total;
}

static void add_thread(Diff *diff, Side side, const ThreadTotal *thread)
{
    Presence *total = &diff->total.sides[side];
    Times compared = {0};
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < thread->rows->len; i++) {
        const Row *row = thread->rows->pdata[i];
        Change *change = change_of(diff, row);
        if (diff_counts_row(diff, row))
            times_add(&total->times, row->times);
        if (change) {
            times_add(&compared, row->times);
            g_hash_table_add(visited, &change->sides[side]);
        }
    }
    total->threads = total->times;

    GHashTableIter presences;
    g_hash_table_iter_init(&presences, visited);
    for (void *presence; g_hash_table_iter_next(&presences, &presence, NULL);)
        times_add(&((Presence *)presence)->threads, compared);
    query_walk_timeline(diff->queries[side], thread, count_visit, &(Walk){.diff = diff, .side = side});
}

static int compare_routes(const void *left, const void *right)
{
    const Route *a = *(Route **)left, *b = *(Route **)right;
    double difference =
        (a->scaled_ns[AFTER] - a->scaled_ns[BEFORE]) - (b->scaled_ns[AFTER] - b->scaled_ns[BEFORE]);
    return (difference > 0) - (difference < 0);
}

/* From the route that grew the most if the change grew, else from the one that shrank the most. */
static void choose_examples(const Tally *tally)
{
    g_autoptr(GPtrArray) routes = g_ptr_array_new();
    for (guint i = 0; i < registry_size(tally->routes); i++)
        g_ptr_array_add(routes, registry_at(tally->routes, i));
    g_ptr_array_sort(routes, compare_routes);
    for (guint i = 0; i < routes->len; i++) {
        const Route *route = routes->pdata[i];
        Change *change = route->key.change;
        double after_ns = (double)times_wall(change->sides[AFTER].times) * diff_scale(tally->diff, AFTER);
        if (!change->example || after_ns > (double)times_wall(change->sides[BEFORE].times))
            change->example = route->longest[AFTER] ?: route->longest[BEFORE];
    }
}

void diff_tally(Diff *diff)
{
    g_autoptr(Registry) routes = REGISTRY_OF(Route);
    Tally tally = {diff, routes};
    for (Side side = BEFORE; side < SIDE_COUNT; side++)
        for (guint i = 0; i < diff->queries[side]->rows->len; i++)
            add_row(&tally, side, diff->queries[side]->rows->pdata[i]);
    for (Side side = BEFORE; side < SIDE_COUNT; side++)
        for (guint i = 0; i < diff->queries[side]->threads->len; i++)
            add_thread(diff, side, diff->queries[side]->threads->pdata[i]);
    choose_examples(&tally);
    for (guint i = 0; i < registry_size(diff->places); i++)
        if (is_compared(diff, registry_at(diff->places, i)))
            g_ptr_array_add(diff->changes, registry_at(diff->places, i));
}
