#include "analysis/diff/tally.h"

#include "analysis/model/frames.h"
#include "analysis/tables/stack_costs.h"

#include <math.h>

/* With more visits than this, a drastic change is clear even if all threads move in step. */
enum {
    MOST_JOINT_VISITS = 4096
};

/* One path of calls to a change. Whether a wait is idle is decided for each route, and for both recordings
 * at once: a server may wait for clients and for locks in one function, and a pool may look idle in only one.
 */
typedef struct {
    struct {
        uintptr_t calls; /* a number in Tally.calls */
        const char *kind;
        const char *syscall;
        uintptr_t wait_flags;
    } key;
    uint64_t wall_ns[SIDE_COUNT];
    uint64_t idle_ns[SIDE_COUNT];
    const Row *longest[SIDE_COUNT];
    double growth_ns;
    Change *change; /* NULL if it is not compared */
} CallRoute;

typedef struct {
    uintptr_t callees;
    const char *function;
} TalliedCall;

/* How many threads one tick saw arrive at a change. */
typedef struct {
    struct {
        const Presence *presence;
        uint64_t tick;
    } key;
    uint64_t threads;
} Arrivals;

typedef struct {
    Diff *diff;
    Registry *arrivals;
    Registry *calls;
    Registry *routes;
    GHashTable *routes_by_row;
} Tally;

/* One thread's way through the changes. */
typedef struct {
    Diff *diff;
    Registry *arrivals;
    Side side;
    const Change *last; /* NULL after time that is not compared */
    uint64_t last_end_ns;
    bool was_in_total;
} TallyWalk;

static bool depends_on_others(const Row *row)
{
    const unsigned kinds = 1 << WAIT_LOCK | 1 << WAIT_CONDITION | 1 << WAIT_CHILD | 1 << WAIT_PIPE;
    const Wait *wait = row->wait;
    if (wait && wait->holder)
        return !(wait->holder->process->flags & PROCESS_OUTSIDE);
    return wait && kinds & 1U << wait->kind;
}

static void add_to_route(Tally *tally, Side side, const Row *row)
{
    StableNames *names = tally->diff->names;
    CallRoute wanted = {.key.kind = diff_event(tally->diff)};
    for (const Stack *stack = scope_stack((Scope){0}, row).outer; stack; stack = stack->caller)
        wanted.key.calls =
            1 + registry_number(tally->calls,
                                &(TalliedCall){wanted.key.calls, stable_name_of(names, stack->frame)});
    if (row->wait) {
        wanted.key.kind = wait_kind_name(row->wait->kind);
        wanted.key.syscall = stable_text(names, row->wait->syscall);
        /* These come and go, and older recordings lack them. */
        wanted.key.wait_flags = row->wait->flags & ~(WAIT_PARTLY_UNKNOWN | WAIT_WATCHES_PROCESS);
    }
    CallRoute *route = registry_item(tally->routes, &wanted);
    uint64_t wall_ns = times_wall(row->times);
    route->wall_ns[side] += wall_ns;
    /* Parked threads would water down the change in those that work. */
    route->idle_ns[side] += row->role == ROLE_IDLE || row->role == ROLE_PARKED ? wall_ns : 0;
    route->growth_ns += (side == AFTER ? 1 : -1) * (double)wall_ns * diff_scale(tally->diff, side);
    if (!route->longest[side] || wall_ns > times_wall(route->longest[side]->times))
        route->longest[side] = row;
    g_hash_table_insert(tally->routes_by_row, (Row *)row, route);
}

static const Row *example_of(const CallRoute *route)
{
    return route->longest[AFTER] ?: route->longest[BEFORE];
}

static void find_change(Diff *diff, CallRoute *route)
{
    bool idle = 2 * route->idle_ns[BEFORE] >= route->wall_ns[BEFORE] &&
                2 * route->idle_ns[AFTER] >= route->wall_ns[AFTER];
    if (idle && diff->queries[BEFORE]->filter->idle != IDLE_SHOW)
        return;
    const Frame *own = stack_own_code(scope_stack((Scope){0}, example_of(route)).outer)->frame;
    const Change wanted = {
        .key = {stable_name_of(diff->names, own), idle ? "idle" : route->key.kind, route->key.syscall}};
    route->change = registry_item(diff->places, &wanted);
}

static void add_to_change(Tally *tally, Side side, const Row *row)
{
    Change *change = ((const CallRoute *)g_hash_table_lookup(tally->routes_by_row, row))->change;
    if (!change)
        return;
    times_add(&change->sides[side].times, row->times);
    wait_count_add(&change->sides[side].waits, row_waits(row));
    change->sides[side].dependent_ns += depends_on_others(row) ? times_wall(row->times) : 0;
    change->awaits_helpers |= row->role == ROLE_DELEGATING;
    g_hash_table_insert(tally->diff->by_row, (Row *)row, change);
}

static void visit_rows(Tally *tally, void (*visit)(Tally *, Side, const Row *))
{
    for (Side side = BEFORE; side < SIDE_COUNT; side++)
        for (guint i = 0; i < tally->diff->queries[side]->rows->len; i++)
            visit(tally, side, tally->diff->queries[side]->rows->pdata[i]);
}

/* NULL if the row is not compared. */
static Change *change_of(const Diff *diff, const Row *row)
{
    return g_hash_table_lookup(diff->by_row, row);
}

bool diff_counts_row(const Diff *diff, const Row *row)
{
    const Change *change = change_of(diff, row);
    return change && !change->awaits_helpers;
}

static bool is_drastic(const Diff *diff, const Change *change)
{
    double before_ns = (double)times_wall(change->sides[BEFORE].times);
    double after_ns = (double)times_wall(change->sides[AFTER].times) * diff_scale(diff, AFTER);
    return differ_drastically(before_ns, after_ns);
}

static void count_arrival(const TallyWalk *walk, Change *change, uint64_t time_ns)
{
    Presence *presence = &change->sides[walk->side];
    if (++presence->visits > MOST_JOINT_VISITS || !change->is_drastic) {
        presence->joint_visits = 0;
        return;
    }
    uint64_t tick_ns = (uint64_t)fmin(diff_tick_ns(walk->diff, walk->side), 0x1p63);
    Arrivals *arrivals =
        registry_item(walk->arrivals, &(Arrivals){.key = {presence, time_ns / MAX(tick_ns, 1)}});
    presence->joint_visits += 2 * arrivals->threads++ + 1; /* from one square to the next */
}

static void count_visit(const Span *span, const Row *row, void *context)
{
    TallyWalk *walk = context;
    Change *change = change_of(walk->diff, row);
    bool in_total = diff_counts_row(walk->diff, row);
    bool after_gap = span->range.begin_ns != walk->last_end_ns;
    if (change && (change != walk->last || after_gap))
        count_arrival(walk, change, span->timed.time_ns);
    if (change)
        change->sides[walk->side].variance += pow((double)times_wall(span->times), 2);
    if (in_total && (!walk->was_in_total || after_gap))
        walk->diff->total.sides[walk->side].visits++;
    walk->last = change;
    walk->last_end_ns = span->range.end_ns;
    walk->was_in_total = in_total;
}

static void add_thread(Tally *tally, Side side, const ThreadTotal *thread)
{
    Diff *diff = tally->diff;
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
    total->variance = (double)times_wall(total->times); /* it is counted, not sampled */

    GHashTableIter presences;
    g_hash_table_iter_init(&presences, visited);
    for (void *presence; g_hash_table_iter_next(&presences, &presence, NULL);)
        times_add(&((Presence *)presence)->threads, compared);
    query_walk_timeline(diff->queries[side], thread, count_visit,
                        &(TallyWalk){.diff = diff, .arrivals = tally->arrivals, .side = side});
}

static int compare_routes(const void *left, const void *right)
{
    const CallRoute *a = *(CallRoute **)left, *b = *(CallRoute **)right;
    return (a->growth_ns > b->growth_ns) - (a->growth_ns < b->growth_ns);
}

/* From the route that grew the most if the change grew, else from the one that shrank the most. */
static void choose_examples(const Tally *tally)
{
    g_autoptr(GPtrArray) routes = g_ptr_array_new();
    for (guint i = 0; i < registry_size(tally->routes); i++)
        if (((const CallRoute *)registry_at(tally->routes, i))->change)
            g_ptr_array_add(routes, registry_at(tally->routes, i));
    g_ptr_array_sort(routes, compare_routes);
    for (guint i = 0; i < routes->len; i++) {
        const CallRoute *route = routes->pdata[i];
        Change *change = route->change;
        double after_ns = (double)times_wall(change->sides[AFTER].times) * diff_scale(tally->diff, AFTER);
        if (!change->example || after_ns > (double)times_wall(change->sides[BEFORE].times))
            change->example = example_of(route);
    }
}

void diff_tally(Diff *diff)
{
    g_autoptr(Registry) calls = registry_new(sizeof(TalliedCall), sizeof(TalliedCall));
    g_autoptr(Registry) routes = REGISTRY_OF(CallRoute);
    g_autoptr(GHashTable) routes_by_row = g_hash_table_new(NULL, NULL);
    g_autoptr(Registry) arrivals = REGISTRY_OF(Arrivals);
    Tally tally = {
        .diff = diff, .arrivals = arrivals, .calls = calls, .routes = routes, .routes_by_row = routes_by_row};
    visit_rows(&tally, add_to_route);
    for (guint i = 0; i < registry_size(routes); i++)
        find_change(diff, registry_at(routes, i));
    visit_rows(&tally, add_to_change);
    for (guint i = 0; i < registry_size(diff->places); i++) {
        Change *change = registry_at(diff->places, i);
        change->is_drastic = is_drastic(diff, change);
        g_ptr_array_add(diff->changes, change);
    }
    for (Side side = BEFORE; side < SIDE_COUNT; side++)
        for (guint i = 0; i < diff->queries[side]->threads->len; i++)
            add_thread(&tally, side, diff->queries[side]->threads->pdata[i]);
    choose_examples(&tally);
}
