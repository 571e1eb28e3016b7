#include "analysis/tables/kernel_table.h"

#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"

enum {
    MAX_SHARED_DEPTH = 16 /* more would not fit a line */
};

typedef struct {
    const char *function;
    const char *caller;
    uintptr_t line;
} KernelRowKey;

/* A wait is in the kernel even if nothing tells where. */
static KernelGroup describe(KernelKey kind, const Row *row)
{
    const char *function = row->wait ? row->wait->wchan : row->kernel_stack->frame->function;
    if (row->wait || kind == KERNEL_BY_SWITCH)
        function = kernel_wait_name(row->kernel_stack, &(Wait){.wchan = function});
    const Stack *stack = row->kernel_stack;
    while (stack && stack->frame->function != function)
        stack = stack->caller;
    return (KernelGroup){.function =
                             *function && !g_str_equal(function, KERNEL_NAME) ? function : KERNEL_NAME,
                         .module = stack ? stack->frame->module->name : KERNEL_NAME};
}

static KernelRowKey key_of(KernelKey kind, const Row *row)
{
    if (kind != KERNEL_BY_CALL)
        return (KernelRowKey){.function = describe(kind, row).function};
    if (!row->stack)
        return (KernelRowKey){0};
    const Frame *own = stack_own_code(row->stack)->frame;
    return (KernelRowKey){(stack_library_call(row->stack) ?: own)->function, own->function, own->line};
}

static void group_free(void *group)
{
    g_ptr_array_unref(((KernelGroup *)group)->rows);
    g_free(group);
}

static int compare_groups(const void *left, const void *right)
{
    return heavier_first(times_wall((*(KernelGroup **)left)->times),
                         times_wall((*(KernelGroup **)right)->times));
}

static uint32_t shared_depth(const Stack *a, const Stack *b, uint32_t limit)
{
    uint32_t depth = 0;
    a = stack_own_code(a);
    b = stack_own_code(b);
    for (; depth < limit && a && b && a->frame->function == b->frame->function; a = a->caller, b = b->caller)
        depth++;
    return depth;
}

static void add_row(KernelGroup *group, const Row *row)
{
    group->shared_depth =
        group->rows->len ? shared_depth(group->stack, row->stack, group->shared_depth) : MAX_SHARED_DEPTH;
    times_add(&group->times, row->times);
    g_ptr_array_add(group->rows, (Row *)row);
    if (times_wall(row->times) > group->heaviest_ns) {
        group->heaviest_ns = times_wall(row->times);
        group->stack = row->stack;
    }
}

GPtrArray *kernel_table(const GPtrArray *rows, KernelKey kind)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(Registry) keys = registry_new(sizeof(KernelRowKey), sizeof(KernelRowKey));
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        if (!row->kernel_stack && !row->wait)
            continue;
        KernelRowKey key = key_of(kind, row);
        guint number = registry_number(keys, &key);
        if (number == groups->len) {
            KernelGroup first = describe(kind, row);
            first.rows = g_ptr_array_new();
            g_ptr_array_add(groups, g_memdup2(&first, sizeof first));
        }
        add_row(groups->pdata[number], row);
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}
