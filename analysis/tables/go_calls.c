#include "analysis/tables/go_calls.h"

#include "analysis/model/frames.h"

#define CALLER "net/http.(*persistConn).roundTrip"
#define READER "net/http.(*persistConn).readLoop"

/* Of both groups. It is short of all, since a look at the goroutines is not made in an instant. */
#define LEAST_COMMON_SHARE 0.8

static bool is_caller(const TaskGroup *group)
{
    return group->wait->kind == WAIT_CONDITION && stack_has_function(group->stack, CALLER);
}

static bool is_reader(const TaskGroup *group)
{
    return group->wait->flags & WAIT_AWAITS_REPLY && stack_has_function(group->stack, READER);
}

/* NULL if there is none. `total` gets the mean count of them all. */
static TaskGroup *largest(GArray *groups, const Process *process, bool (*test)(const TaskGroup *),
                          double *total)
{
    TaskGroup *best = NULL;
    *total = 0;
    for (guint i = 0; i < groups->len; i++) {
        TaskGroup *group = &g_array_index(groups, TaskGroup, i);
        if (group->process != process || !test(group))
            continue;
        *total += group->mean_count;
        best = !best || group->mean_count > best->mean_count ? group : best;
    }
    return best;
}

static void join_in(GArray *groups, const Process *process)
{
    double all_callers, all_readers;
    TaskGroup *callers = largest(groups, process, is_caller, &all_callers);
    TaskGroup *readers = largest(groups, process, is_reader, &all_readers);
    if (!callers || !readers)
        return;
    /* Each reader that awaits a reply has a caller. Those that the other callers cannot account for are
     * these'. */
    double common = readers->mean_count - (all_callers - callers->mean_count);
    if (common < LEAST_COMMON_SHARE * MAX(callers->mean_count, readers->mean_count))
        return;
    callers->wait = readers->wait;
    callers->resource = readers->resource;
    readers->role = ROLE_IDLE;
    readers->rule = "go-connection";
    readers->is_growing = false;
}

void go_calls_join(GArray *groups)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < groups->len; i++) {
        const TaskGroup *group = &g_array_index(groups, TaskGroup, i);
        if (is_reader(group) && g_hash_table_add(done, (Process *)group->process))
            join_in(groups, group->process);
    }
}
