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

static void join_in(GArray *groups, const Process *process)
{
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    TaskGroup *readers = NULL; /* the largest group of them */
    double all_callers = 0;
    for (guint i = 0; i < groups->len; i++) {
        TaskGroup *group = &g_array_index(groups, TaskGroup, i);
        if (group->process != process)
            continue;
        if (is_caller(group)) {
            g_ptr_array_add(callers, group);
            all_callers += group->mean_count;
        } else if (is_reader(group) && (!readers || group->mean_count > readers->mean_count)) {
            readers = group;
        }
    }
    if (!readers)
        return;
    /* Each reader that awaits a reply has a caller. Those that the other callers cannot account for are this
     * group's. */
    double joined = 0;
    for (guint i = callers->len; i-- > 0;) {
        double count = ((const TaskGroup *)callers->pdata[i])->mean_count;
        double common = readers->mean_count - (all_callers - count);
        if (common >= LEAST_COMMON_SHARE * count)
            joined += count;
        else
            g_ptr_array_remove_index(callers, i);
    }
    if (joined < LEAST_COMMON_SHARE * readers->mean_count)
        return;
    for (guint i = 0; i < callers->len; i++) {
        TaskGroup *group = callers->pdata[i];
        group->wait = readers->wait;
        group->resource = readers->resource;
    }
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
