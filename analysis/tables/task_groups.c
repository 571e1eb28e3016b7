#include "analysis/tables/task_groups.h"

#include "analysis/idle/task_roles.h"
#include "analysis/model/ranking.h"
#include "analysis/tables/go_calls.h"
#include "analysis/tables/watched_processes.h"

#include <math.h>

enum {
    STAGES = 4, /* of the time, in each of which a leak must be larger than in the last */
    LEAST_GROWTH = 8,
    NOISE_DEVIATIONS = 4,
    WELL_SEEN = 100, /* an estimate from fewer tasks is too rough to stand as the most */
};

#define LEAST_STEP 0.05     /* of the growth, from one stage to the next */
#define MOST_NEWCOMERS 1.25 /* times the growth; the others have taken the place of some that left */
#define MOST_NS 1e19

/* A group at one look. */
typedef struct {
    guint look;
    uint64_t count;
    uint64_t seen;
    uint64_t newcomers;
} Headcount;

typedef struct {
    struct {
        const Process *process;
        const Stack *stack;
        const Stack *creator;
        const char *event;
        const char *resource;
        uintptr_t kind;
        uintptr_t flags;
    } key;
    const TasksSample *first;
    double ns;
    uint64_t present_ns;
    GArray *counts; /* of Headcount, for the looks that found any */
    Ranking waits;
    Ranking resources; /* equal waits need not be one Wait */
} TasksSum;

static void add_sample(Registry *sums, const TasksSample *sample, guint look, uint64_t overlap_ns)
{
    const Wait *wait = sample->wait;
    TasksSum *sum = registry_item(
        sums, &(TasksSum){.key =
                              {
                                  .process = sample->process,
                                  .stack = sample->stack,
                                  .creator = sample->creator,
                                  .event = wait->event,
                                  .resource = wait->resource_type != RESOURCE_FUTEX && *wait->resource
                                                  ? wait->resource
                                                  : NULL,
                                  .kind = wait->kind,
                                  .flags = wait->flags & ~WAIT_HOLDER_IS_PROCESS,
                              },
                          .first = sample});
    sum->counts = sum->counts ?: g_array_new(FALSE, FALSE, sizeof(Headcount));
    if (!sum->counts->len || g_array_index(sum->counts, Headcount, sum->counts->len - 1).look != look) {
        g_array_append_vals(sum->counts, &(Headcount){.look = look}, 1);
        sum->present_ns += overlap_ns;
    }
    Headcount *latest = &g_array_index(sum->counts, Headcount, sum->counts->len - 1);
    latest->count += sample->count;
    latest->seen += sample->seen;
    latest->newcomers += sample->newcomers;
    sum->ns += (double)sample->count * (double)overlap_ns;
    ranking_add(&sum->waits, wait, sample->count);
    ranking_add(&sum->resources, wait->resource, sample->count);
}

static double variance_of(Headcount at)
{
    return at.seen < at.count ? pow((double)at.count, 2) / (double)MAX(at.seen, 1) : 0;
}

static bool rises_in_every_stage(const GArray *counts, guint looks, double growth)
{
    if (looks < STAGES)
        return false;
    double sums[STAGES] = {0}, sizes[STAGES] = {0};
    for (uint64_t look = 0; look < looks; look++)
        sizes[look * STAGES / looks]++;
    for (guint i = 0; i < counts->len; i++) {
        const Headcount *at = &g_array_index(counts, Headcount, i);
        sums[(uint64_t)at->look * STAGES / looks] += (double)at->count;
    }
    for (int i = 1; i < STAGES; i++)
        if (sums[i] / sizes[i] - sums[i - 1] / sizes[i - 1] < LEAST_STEP * growth)
            return false;
    return true;
}

static void judge_growth(TaskGroup *group, const GArray *counts, guint looks)
{
    Headcount first = g_array_index(counts, Headcount, 0),
              last = g_array_index(counts, Headcount, counts->len - 1);
    first = first.look == 0 ? first : (Headcount){0};
    last = last.look == looks - 1 ? last : (Headcount){0};
    group->first_count = first.count;
    group->last_count = last.count;
    double growth = (double)last.count - (double)first.count, newcomers = -(double)first.newcomers;
    for (guint i = 0; i < counts->len; i++)
        newcomers += (double)g_array_index(counts, Headcount, i).newcomers;
    /* More clients are no fault of the program. */
    bool is_for_clients = group->role == ROLE_IDLE && group->wait->flags & WAIT_INBOUND;
    group->is_growing = !is_for_clients && growth >= LEAST_GROWTH &&
                        growth >= NOISE_DEVIATIONS * sqrt(variance_of(first) + variance_of(last)) &&
                        newcomers <= MOST_NEWCOMERS * growth && rises_in_every_stage(counts, looks, growth);
}

static TaskGroup finish(TasksSum *sum, const WatchedProcess *process, const UserRules *user_rules)
{
    Ranked resource = ranking_at(&sum->resources, 0);
    double mean_count = sum->ns / (double)MAX(process->watched_ns, 1);
    const Rule *rule = task_rule_for(sum->first, mean_count >= TASK_CROWD, user_rules);
    TaskGroup group = {
        .process = sum->key.process,
        .language = sum->first->language,
        .stack = sum->key.stack,
        .creator = sum->key.creator,
        .wait = ranking_at(&sum->waits, 0).key,
        .resource = share_of(resource.weight, sum->resources.total) >= TASK_NEARLY_ALL ? resource.key : "",
        .role = rule->role,
        .rule = rule->name,
        .ns = (uint64_t)MIN(sum->ns, MOST_NS),
        .mean_count = mean_count,
        .share = MIN(share_of(sum->present_ns, process->watched_ns), 1),
        .watched_ns = process->watched_ns,
    };
    for (guint i = 0; i < sum->counts->len; i++) {
        const Headcount *at = &g_array_index(sum->counts, Headcount, i);
        group.most_count = MAX(group.most_count, at->seen >= WELL_SEEN ? at->count : at->seen);
        group.is_estimate |= at->seen < at->count;
    }
    if (group.is_estimate)
        group.most_count = MAX(group.most_count, (uint64_t)MIN(group.mean_count + 0.5, UINT32_MAX));
    judge_growth(&group, sum->counts, process->looks);
    return group;
}

static Registry *sum_samples(const Query *query, WatchedProcess *processes)
{
    g_autoptr(StackFilter) stacks = stack_filter_new(query->filter, query->profile);
    Registry *sums = REGISTRY_OF(TasksSum);
    for (guint i = 0; i < query->profile->tasks->len; i++) {
        const TasksSample *sample = &g_array_index(query->profile->tasks, TasksSample, i);
        WatchedProcess *process = &processes[sample->process->id];
        uint64_t overlap_ns = watched_process_add(process, query, sample->time_ns, sample->length_ns);
        if (overlap_ns && sample->count && filter_keeps_wait(query->filter, sample->wait) &&
            stack_filter_keeps(stacks, sample->stack, NULL))
            add_sample(sums, sample, process->looks - 1, overlap_ns);
    }
    return sums;
}

static int compare_groups(const void *left, const void *right)
{
    const TaskGroup *a = left, *b = right;
    int by_role = (int)(a->is_growing ? ROLE_ACTIVE : a->role) - (int)(b->is_growing ? ROLE_ACTIVE : b->role);
    return by_role ?: heavier_first(a->ns, b->ns);
}

GArray *task_groups_of(const Query *query)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(TaskGroup));
    const Filter *filter = query->filter;
    if (!query->profile->tasks->len || query->counter ||
        !filter_times(filter, (Times){.blocked_ns = 1}).blocked_ns)
        return groups;
    g_autofree WatchedProcess *processes = watched_processes_new(query);
    g_autoptr(Registry) sums = sum_samples(query, processes);
    for (guint i = 0; i < registry_size(sums); i++) {
        TasksSum *sum = registry_at(sums, i);
        TaskGroup group = finish(sum, &processes[sum->key.process->id], filter->rules);
        g_array_append_val(groups, group);
        g_array_unref(sum->counts);
        ranking_clear(&sum->waits);
        ranking_clear(&sum->resources);
    }
    go_calls_join(groups);
    g_array_sort(groups, compare_groups);
    while (filter->idle == IDLE_HIDE && groups->len &&
           task_group_is_idle(&g_array_index(groups, TaskGroup, groups->len - 1)))
        g_array_set_size(groups, groups->len - 1);
    return groups;
}

bool task_group_is_idle(const TaskGroup *group)
{
    return group->role >= ROLE_BACKGROUND && !group->is_growing;
}

bool profile_has_tasks_of(const Profile *profile, const Process *process)
{
    for (guint i = 0; i < profile->tasks->len; i++)
        if (g_array_index(profile->tasks, TasksSample, i).process == process)
            return true;
    return false;
}
