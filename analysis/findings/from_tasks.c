/* Suspended tasks that queue for one thing, or keep growing in number. */
#include "analysis/findings/sources.h"
#include "analysis/idle/task_roles.h"
#include "analysis/model/frames.h"

/* Tasks are held up if so many are there on average, and some for this share of the time. */
#define QUEUE_COUNT 1.5
#define QUEUE_SHARE 0.5

/* Beside a queue for a lock or a channel, one task that is nearly always in a wait is worth a word: it may be
 * the reason.
 */
#define BESIDE_LOCK_COUNT 0.7

/* A later finding needs this share of the first one's tasks. */
#define NEXT_SHARE 0.15

enum {
    MOST_TASK_FINDINGS = 2,
    MOST_COMPARED = 64,
};

static bool are_alike(const TaskGroup *a, const TaskGroup *b)
{
    return a->process->name == b->process->name && a->wait->kind == b->wait->kind &&
           a->wait->event == b->wait->event && a->role == b->role && stack_same_lines(a->stack, b->stack) &&
           (a->resource == b->resource || a->wait->resource_type == RESOURCE_FUTEX ||
            b->wait->resource_type == RESOURCE_FUTEX);
}

/* A bare address means nothing in another process. */
static bool await_one_object(const TaskGroup *a, const TaskGroup *b)
{
    return a->resource == b->resource &&
           (a->process == b->process || a->wait->resource_type != RESOURCE_FUTEX);
}

static int compare_means(const void *left, const void *right)
{
    const TaskGroup *a = left, *b = right;
    return (b->is_growing - a->is_growing)
               ?: (a->mean_count < b->mean_count) - (a->mean_count > b->mean_count);
}

/* Those that are active or growing. The workers of a forking server are summed. */
static GArray *candidates_of(const GArray *groups)
{
    GArray *sums = g_array_new(FALSE, FALSE, sizeof(TaskGroup));
    for (guint i = 0; i < MIN(groups->len, MOST_COMPARED); i++) {
        const TaskGroup *group = &g_array_index(groups, TaskGroup, i);
        if (group->role != ROLE_ACTIVE && !group->is_growing)
            break;
        guint like = 0;
        while (like < sums->len && !are_alike(&g_array_index(sums, TaskGroup, like), group))
            like++;
        if (like == sums->len) {
            g_array_append_vals(sums, group, 1);
            continue;
        }
        TaskGroup *sum = &g_array_index(sums, TaskGroup, like);
        sum->ns += group->ns;
        sum->mean_count += group->mean_count;
        sum->most_count += group->most_count;
        sum->first_count += group->first_count;
        sum->last_count += group->last_count;
        sum->share = MAX(sum->share, group->share);
        sum->is_estimate |= group->is_estimate;
        if (!await_one_object(sum, group) && group->mean_count > (1 - TASK_NEARLY_ALL) * sum->mean_count)
            sum->resource = "";
    }
    g_array_sort(sums, compare_means);
    return sums;
}

static bool is_outside_wait(const Wait *wait)
{
    return wait->kind != WAIT_LOCK && wait->kind != WAIT_CONDITION;
}

static bool matters(const TaskGroup *group, const TaskGroup *first)
{
    if (group->is_growing)
        return true;
    if (group->share < QUEUE_SHARE)
        return false;
    if (first && (first->wait->kind == WAIT_LOCK
                      ? group->wait->kind != WAIT_LOCK
                      : first->wait->kind == WAIT_CONDITION && is_outside_wait(group->wait)))
        return group->mean_count >= BESIDE_LOCK_COUNT;
    return group->mean_count >= QUEUE_COUNT &&
           (!first || first->is_growing || group->mean_count >= NEXT_SHARE * first->mean_count);
}

/* Tasks that wait inside the function in which the others queue for a lock tell more than any larger group.
 */
static void bring_forward_insiders(GArray *candidates)
{
    const TaskGroup *first = (const TaskGroup *)candidates->data;
    if (!candidates->len || first->wait->kind != WAIT_LOCK || !first->stack)
        return;
    const char *function = stack_own_code(first->stack)->frame->function;
    for (guint i = 1; i < candidates->len; i++) {
        TaskGroup group = g_array_index(candidates, TaskGroup, i);
        if (group.process == first->process && group.wait->kind != WAIT_LOCK && matters(&group, first) &&
            stack_has_function(group.stack, function)) {
            g_array_insert_vals(g_array_remove_index(candidates, i), 1, &group, 1);
            return;
        }
    }
}

/* A loop that is held up in its poll waits for whatever its tasks do, however few they are. If it has no
 * sockets, that includes their timers and futures. */
static void explain_poll(const Findings *findings, const Row *poll, GArray *held)
{
    for (guint i = 0; i < findings->tasks->len && held->len < MOST_TASK_FINDINGS; i++) {
        const TaskGroup *group = &g_array_index(findings->tasks, TaskGroup, i);
        bool is_inside =
            !*poll->wait->resource && (group->role == ROLE_PARKED || group->role == ROLE_BACKGROUND);
        if (group->process == poll->thread->process && group->share >= QUEUE_SHARE &&
            (group->role == ROLE_ACTIVE || is_inside))
            g_array_append_vals(held, group, 1);
    }
}

/* Those at a channel or a future wait for other tasks, so the next to be named are some that wait for
 * anything else. */
static void bring_forward_workers(GArray *candidates)
{
    const TaskGroup *first = (const TaskGroup *)candidates->data;
    for (guint i = 1; i < candidates->len && first->wait->kind == WAIT_CONDITION; i++) {
        TaskGroup group = g_array_index(candidates, TaskGroup, i);
        if (group.process == first->process && is_outside_wait(group.wait) && matters(&group, first)) {
            g_array_insert_vals(g_array_remove_index(candidates, i), 1, &group, 1);
            return;
        }
    }
}

GArray *findings_held_tasks(const Findings *findings, const Row *poll)
{
    g_autoptr(GArray) candidates = candidates_of(findings->tasks);
    bring_forward_insiders(candidates);
    bring_forward_workers(candidates);
    GArray *held = g_array_new(FALSE, FALSE, sizeof(TaskGroup));
    for (guint i = 0; i < candidates->len && held->len < MOST_TASK_FINDINGS; i++)
        if (matters(&g_array_index(candidates, TaskGroup, i),
                    held->len ? (const TaskGroup *)held->data : NULL))
            g_array_append_val(held, g_array_index(candidates, TaskGroup, i));
    if (poll && !held->len)
        explain_poll(findings, poll, held);
    return held;
}

void findings_add_tasks(Findings *findings, const GArray *held)
{
    uint64_t whole_ns = 0;
    for (guint i = 0; i < findings->tasks->len; i++) {
        const TaskGroup *group = &g_array_index(findings->tasks, TaskGroup, i);
        whole_ns += group->role == ROLE_ACTIVE || group->is_growing ? group->ns : 0;
    }
    for (guint i = 0; i < held->len; i++) {
        const TaskGroup *group = &g_array_index(held, TaskGroup, i);
        findings_add(findings, (Finding){
                                   .type = FINDING_TASKS,
                                   .ns = group->ns,
                                   .whole_ns = MAX(whole_ns, group->ns),
                                   .row = {.thread = group->process->threads->pdata[0],
                                           .stack = group->stack,
                                           .wait = group->wait},
                                   .tasks = *group,
                               });
    }
}

TaskGroup findings_parked_tasks(const Findings *findings)
{
    for (guint i = 0; i < findings->tasks->len; i++) {
        const TaskGroup *group = &g_array_index(findings->tasks, TaskGroup, i);
        if (group->role == ROLE_PARKED && group->mean_count >= TASK_CROWD)
            return *group;
    }
    return (TaskGroup){0};
}
