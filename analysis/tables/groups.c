#include "analysis/tables/groups.h"

#include "analysis/model/frames.h"
#include "base/hash.h"

#include <string.h>

/* What keeps an entry of its own, as a share of what it would be merged into. */
#define OWN_RESOURCE_SHARE 0.25
#define OWN_STACK_SHARE 0.1

#define COMMON_SHARE 0.8

enum {
    NEAR_CALLERS = 3,
    MANY_RESOURCES = 6, /* so many that at least two with a name are left for the rest */
};

typedef struct {
    const Stack *stack; /* compared by its lines */
    const void *parts[6];
    uintptr_t numbers[3];
} GroupKey;

typedef GroupKey KeyMaker(const Row *row);

static guint key_hash(const void *pointer)
{
    const GroupKey *key = pointer;
    return (key->stack ? key->stack->lines_hash : 0) ^
           hash_mix(hash_pointers(key->parts, G_N_ELEMENTS(key->parts)), key->numbers[2]);
}

static gboolean key_equal(const void *left, const void *right)
{
    const GroupKey *a = left, *b = right;
    return !memcmp(a->parts, b->parts, sizeof a->parts) &&
           !memcmp(a->numbers, b->numbers, sizeof a->numbers) && stack_same_lines(a->stack, b->stack);
}

/* With no stack to tell them apart, different programs stay apart. */
static GroupKey key_by_stack(const Row *row)
{
    GroupKey key = {
        .stack = row_code(row), .parts = {row_code(row) ? NULL : row_program(row)}, .numbers = {row->role}};
    if (row->wait) {
        key.parts[1] = row->wait->syscall;
        key.parts[5] = row->wait->event;
        key.numbers[1] = row->wait->kind;
    }
    return key;
}

/* Threads often wait each on a futex of its own, whose address says nothing. */
static GroupKey key_by_resource(const Row *row)
{
    bool is_bare = row->wait->kind == WAIT_CONDITION && row->wait->resource_type == RESOURCE_FUTEX;
    return (GroupKey){.parts = {is_bare ? NULL : row_resource(row)}};
}

static GroupKey key_by_stack_and_resource(const Row *row)
{
    GroupKey key = key_by_stack(row);
    key.parts[2] = row_resource(row);
    return key;
}

static GroupKey key_by_function(const Row *row)
{
    GroupKey key = key_by_stack(row);
    const Stack *own = stack_own_code(row_code(row));
    key.stack = NULL;
    if (own) {
        key.parts[2] = frame_function_key(own->frame);
        key.parts[3] = own->frame->module->name;
    }
    return key;
}

static GroupKey key_by_line(const Row *row)
{
    GroupKey key = key_by_function(row);
    key.numbers[2] = row_code(row) ? stack_own_code(row_code(row))->frame->line : 0;
    return key;
}

/* Where a stop catches a program's threads is chance, and so is where they have to ask for the GIL. */
static bool is_placed_by_chance(const Row *row)
{
    return row->wait && (row->wait->kind == WAIT_STOPPED || wait_is_for_gil(row->wait));
}

static GroupKey key_by_cause(const Row *row)
{
    return is_placed_by_chance(row)
               ? (GroupKey){.parts = {row_program(row)}, .numbers = {row->role, row->wait->kind}}
               : key_by_line(row);
}

static size_t list_callers(GroupKey *key, const Stack *stack, uint32_t unwanted_flags)
{
    size_t count = 0;
    for (const char *previous = NULL; stack && count < NEAR_CALLERS; stack = stack->caller) {
        const Frame *frame = stack->frame;
        if (!frame->wrapper && !(frame->flags & unwanted_flags) && frame->function != previous)
            key->parts[count++] = previous = frame->function;
    }
    return count;
}

/* About what one line can show of a stack: entries that differ only beyond it would look the same. */
static GroupKey key_by_near_callers(const Row *row)
{
    GroupKey key = {0};
    const Stack *callers =
        row_code(row) && !is_placed_by_chance(row) ? stack_own_code(row_code(row))->caller : NULL;
    if (!list_callers(&key, callers, FRAME_UNNAMED))
        list_callers(&key, callers, 0);
    return key;
}

static GroupKey key_by_hot_spot(const Row *row)
{
    GroupKey key = key_by_function(row);
    const Frame *call = stack_library_call(row_code(row));
    key.parts[4] = call ? call->function : NULL;
    return key;
}

static GroupKey key_by_kernel_wait(const Row *row)
{
    return (GroupKey){.parts = {row_kernel_wait(row), row_program(row), row->wait->syscall}};
}

static GroupKey key_by_program(const Row *row)
{
    return (GroupKey){.parts = {row_program(row)}};
}

static GroupKey key_by_process(const Row *row)
{
    return (GroupKey){.parts = {row->thread->process}};
}

static void group_free(void *group)
{
    if (group)
        g_ptr_array_unref(((Group *)group)->rows);
    g_free(group);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Group, group_free)

static GPtrArray *groups_new(void)
{
    return g_ptr_array_new_with_free_func(group_free);
}

static Group *groups_add_new(GPtrArray *groups)
{
    Group *group = g_new0(Group, 1);
    group->rows = g_ptr_array_new();
    g_ptr_array_add(groups, group);
    return group;
}

static GPtrArray *group_by(const GPtrArray *rows, bool waiting, KeyMaker *key_of)
{
    GPtrArray *groups = groups_new();
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows_next(rows, i);
        if ((row->wait != NULL) != waiting)
            continue;
        GroupKey key = key_of(row);
        Group *group = g_hash_table_lookup(by_key, &key);
        if (!group) {
            group = groups_add_new(groups);
            g_hash_table_insert(by_key, g_memdup2(&key, sizeof key), group);
        }
        times_add(&group->times, row->times);
        g_ptr_array_add(group->rows, (Row *)row);
    }
    return groups;
}

/* Some waits end before their resource is found. Those few do not need an entry of their own. */
static bool has_one_resource(const Group *group)
{
    g_auto(Ranking) resources = rows_rank(group->rows, row_resource);
    return ranking_size(&resources) == 1 &&
           share_of(resources.total, times_wall(group->times)) > 1 - OWN_RESOURCE_SHARE;
}

/* Nor do they where the rest is "one and so many more" anyway. */
static bool is_unnamed_among_many(const Group *part, const GPtrArray *parts)
{
    return parts->len >= MANY_RESOURCES && !row_resource(part->rows->pdata[0]);
}

/* Splits each group of waits into the parts that have at least `share` of it, and the rest. Takes `groups`.
 */
static GPtrArray *split_off(GPtrArray *groups, KeyMaker *key_of, double share)
{
    GPtrArray *result = groups_new();
    for (guint i = 0; i < groups->len; i++) {
        g_autoptr(Group) whole = g_steal_pointer(&groups->pdata[i]);
        g_autoptr(GPtrArray) parts = group_by(whole->rows, true, key_of);
        bool stays_whole = key_of == key_by_resource && parts->len == 2 && has_one_resource(whole);
        Group *rest = NULL;
        for (guint j = 0; j < parts->len; j++) {
            const Group *part = parts->pdata[j];
            bool is_merged = stays_whole || (key_of == key_by_resource && is_unnamed_among_many(part, parts));
            bool heavy = !is_merged && share_of(times_wall(part->times), times_wall(whole->times)) >= share;
            if (!heavy && !rest)
                rest = groups_add_new(result);
            Group *into = heavy ? groups_add_new(result) : rest;
            times_add(&into->times, part->times);
            g_ptr_array_extend(into->rows, part->rows, NULL, NULL);
        }
    }
    g_ptr_array_unref(groups);
    return result;
}

static const void *row_stack(const Row *row)
{
    return stack_plain(row_code(row));
}

static const Row *typical_row(const Group *group)
{
    g_auto(Ranking) stacks = rows_rank(group->rows, row_stack);
    const Stack *stack = ranking_at(&stacks, 0).key;
    const Row *typical = NULL;
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = rows_next(group->rows, i);
        if (row_stack(row) == stack && (!typical || times_wall(row->times) > times_wall(typical->times)))
            typical = row;
    }
    return typical;
}

static int compare_groups(const void *a, const void *b)
{
    return heavier_first(times_wall((*(Group **)a)->times), times_wall((*(Group **)b)->times));
}

static GPtrArray *finish(GPtrArray *groups)
{
    for (guint i = 0; i < groups->len; i++)
        ((Group *)groups->pdata[i])->typical = typical_row(groups->pdata[i]);
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

GPtrArray *groups_of_waits(const GPtrArray *rows, Merging merging)
{
    if (merging == MERGE_EQUAL)
        return finish(group_by(rows, true, key_by_stack_and_resource));
    GPtrArray *stacks = merging == MERGE_CALLERS ? split_off(group_by(rows, true, key_by_cause),
                                                             key_by_near_callers, OWN_STACK_SHARE)
                                                 : group_by(rows, true, key_by_stack);
    return finish(split_off(stacks, key_by_resource, OWN_RESOURCE_SHARE));
}

/* All interpreted programs wait at the same few lines. */
static GroupKey key_by_program_and_cause(const Row *row)
{
    GroupKey key = key_by_cause(row);
    key.parts[4] = row_program(row);
    return key;
}

static const void *row_lock(const Row *row)
{
    return row->wait && row->wait->kind == WAIT_LOCK && row->role == ROLE_ACTIVE ? row_resource(row) : NULL;
}

GPtrArray *groups_of_causes(const GPtrArray *rows)
{
    g_auto(Ranking) locks = rows_rank(rows, row_lock);
    g_autoptr(GPtrArray) on_chief_locks = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_sized_new(rows->len);
    guint chief = 0;
    while (share_of(ranking_at(&locks, chief).weight, locks.total) >= OWN_RESOURCE_SHARE)
        chief++;
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows_next(rows, i);
        bool is_chief = false;
        for (guint j = 0; j < chief; j++)
            is_chief |= row_lock(row) == ranking_at(&locks, j).key;
        g_ptr_array_add(is_chief ? on_chief_locks : others, (Row *)row);
    }
    GPtrArray *groups = finish(
        split_off(group_by(others, true, key_by_program_and_cause), key_by_resource, OWN_RESOURCE_SHARE));
    g_ptr_array_extend_and_steal(groups, finish(group_by(on_chief_locks, true, key_by_resource)));
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

GPtrArray *groups_of_kernel_waits(const GPtrArray *rows)
{
    return finish(group_by(rows, true, key_by_kernel_wait));
}

GPtrArray *groups_of_running_stacks(const GPtrArray *rows)
{
    return finish(group_by(rows, false, key_by_stack));
}

GPtrArray *groups_of_hot_spots(const GPtrArray *rows)
{
    return finish(group_by(rows, false, key_by_hot_spot));
}

GPtrArray *groups_of_programs(const GPtrArray *rows, uint64_t own_ns)
{
    g_autoptr(GPtrArray) processes = group_by(rows, false, key_by_process);
    g_autoptr(GPtrArray) heavy = g_ptr_array_new();
    g_autoptr(GPtrArray) light = g_ptr_array_new();
    for (guint i = 0; i < processes->len; i++) {
        const Group *process = processes->pdata[i];
        g_ptr_array_extend(times_wall(process->times) >= own_ns ? heavy : light, process->rows, NULL, NULL);
    }
    GPtrArray *groups = group_by(heavy, false, key_by_process);
    g_ptr_array_extend_and_steal(groups, group_by(light, false, key_by_program));
    return finish(groups);
}

uint32_t group_common_depth(const Group *group)
{
    const Stack *typical = stack_own_code(row_stack(group->typical));
    if (!typical)
        return 0;
    g_autofree uint64_t *parted_ns =
        g_new0(uint64_t, typical->depth + 1); /* by the depth at which they part */
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = rows_next(group->rows, i);
        uint32_t depth = 0;
        for (const Stack *a = typical, *b = stack_own_code(row_stack(row));
             a && b && frame_function_key(a->frame) == frame_function_key(b->frame);
             a = a->caller, b = b->caller)
            depth++;
        parted_ns[depth] += times_wall(row->times);
    }
    uint32_t depth = typical->depth;
    for (uint64_t ns = parted_ns[depth]; depth && share_of(ns, times_wall(group->times)) < COMMON_SHARE;)
        ns += parted_ns[--depth];
    return depth;
}

WaitCount group_wait_count(const Group *group)
{
    WaitCount sum = {0};
    for (guint i = 0; i < group->rows->len; i++)
        wait_count_add(&sum, row_waits(rows_next(group->rows, i)));
    return sum;
}

static const void *row_held_wait(const Row *row)
{
    return row->wait && row->wait->holder ? row->wait : NULL;
}

const Wait *group_holder(const Group *group)
{
    g_auto(Ranking) waits = rows_rank(group->rows, row_held_wait);
    return ranking_at(&waits, 0).key;
}

bool group_has_common_line(const Group *group)
{
    GroupKey typical = key_by_line(group->typical);
    uint64_t same_ns = 0;
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = rows_next(group->rows, i);
        GroupKey key = key_by_line(row);
        same_ns += key_equal(&key, &typical) ? times_wall(row->times) : 0;
    }
    return same_ns > times_wall(group->times) / 2;
}

bool group_is_all_over(const Group *group)
{
    if (!is_placed_by_chance(group->typical))
        return false;
    GroupKey typical = key_by_line(group->typical);
    for (guint i = 0; i < group->rows->len; i++) {
        GroupKey key = key_by_line(group->rows->pdata[i]);
        if (!key_equal(&key, &typical))
            return true;
    }
    return false;
}
