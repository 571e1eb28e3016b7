#include "analysis/tables/digest.h"

#include "analysis/model/frames.h"

/* Of the computing time. */
#define OWN_ROW_SHARE 0.05
#define CALLER_SHARE 0.1
#define UNNAMED_ROW_SHARE 0.25

#define ROLLED_UP_SHARE 0.2
enum {
    CROWD = 6,           /* small places */
    KERNEL_PER_DISK = 4, /* a fast disk is waited for less than the kernel works to drive it */
};

typedef struct {
    struct {
        const Stack *site;
        const char *function;
    } key;
    const Row *longest_wait;
    uint64_t waiting_ns;
    uint64_t running_ns;
} CallSite;

typedef struct {
    struct {
        const void *name;
    } key;
    uint64_t ns;
    const void *last; /* the SmallStack that was counted last */
} FunctionTime;

/* A stack that has too little time for a line, in all threads. */
typedef struct {
    struct {
        const Stack *stack;
    } key;
    uint64_t ns;
    const Stack *caller; /* that stands for it; NULL if none does */
} SmallStack;

/* NULL unless the row is in a library call, whose return address stands for it. An interpreted line makes
 * many calls, so there the innermost function counts too. */
static CallSite *call_site_of(Registry *sites, const Row *row)
{
    const Stack *plain = stack_plain(row->stack);
    if (plain && plain->script)
        return plain->frame->origin
                   ? NULL
                   : registry_item(sites, &(CallSite){.key = {plain->script, plain->frame->function}});
    const Stack *own = stack_own_code(row->stack);
    return own != row->stack ? registry_item(sites, &(CallSite){.key = {own, NULL}}) : NULL;
}

static void join_calls(GPtrArray *rows)
{
    g_autoptr(Registry) sites = REGISTRY_OF(CallSite);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows_next(rows, i);
        CallSite *site = row->role == ROLE_ACTIVE ? call_site_of(sites, row) : NULL;
        if (!site)
            continue;
        uint64_t ns = times_wall(row->times);
        *(row->wait ? &site->waiting_ns : &site->running_ns) += ns;
        if (row->wait && (!site->longest_wait || ns > times_wall(site->longest_wait->times)))
            site->longest_wait = row;
    }
    for (guint i = 0; i < rows->len; i++) {
        Row *row = rows->pdata[i];
        const CallSite *site = row->wait ? NULL : call_site_of(sites, row);
        const Row *waiting = site ? site->longest_wait : NULL;
        if (!waiting ||
            site->running_ns > site->waiting_ns * (waiting->wait->kind == WAIT_DISK ? KERNEL_PER_DISK : 1))
            continue;
        row->stack = waiting->stack;
        row->kernel_stack = NULL;
        row->wait = waiting->wait;
    }
}

static bool is_unnamed(const Stack *stack)
{
    return stack && stack->frame->flags & FRAME_UNNAMED && !(stack->frame->flags & FRAME_JIT);
}

static const Stack *named_code(const Stack *stack, GHashTable *modules, Arena *storage)
{
    const Module *module = stack->frame->module;
    while (is_unnamed(stack) && stack->caller && stack->caller->frame->module == module &&
           !stack->caller->frame->wrapper)
        stack = stack->caller;
    if (!is_unnamed(stack))
        return stack;
    Stack *whole = g_hash_table_lookup(modules, stack);
    if (!whole) {
        const Frame frame = {.id = stack->frame->id, .function = module->name, .module = module, .file = ""};
        whole = arena_copy(storage, stack, sizeof *stack);
        whole->frame = arena_copy(storage, &frame, sizeof frame);
        while (whole->caller && (is_unnamed(whole->caller) || whole->caller->frame->wrapper))
            whole->caller = whole->caller->caller;
        g_hash_table_insert(modules, (Stack *)stack, whole);
    }
    return whole;
}

static uint64_t groups_ns(const GPtrArray *groups)
{
    uint64_t ns = 0;
    for (guint i = 0; i < groups->len; i++)
        ns += times_wall(((const Group *)groups->pdata[i])->times);
    return ns;
}

/* The address of a program's own hot function is worth more than the program's name, and so is a libc call.
 * Returns whether it changed any row. */
static bool name_code(const GPtrArray *groups, Arena *storage)
{
    bool changed = false;
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    uint64_t whole_ns = groups_ns(groups);
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        const Stack *own = stack_own_code(group->typical->stack);
        if (!is_unnamed(own))
            continue;
        bool tells = !strstr(own->frame->module->name, ".so") || own != group->typical->stack;
        if (tells && share_of(times_wall(group->times), whole_ns) >= UNNAMED_ROW_SHARE)
            continue;
        for (guint j = 0; j < group->rows->len; j++) {
            Row *row = group->rows->pdata[j];
            if (!row->stack) /* a kernel thread's */
                continue;
            row->stack = named_code(stack_own_code(row->stack), modules, storage);
            row->is_rolled_up = true;
            changed = true;
        }
    }
    return changed;
}

static FunctionTime *time_of(Registry *functions, const Stack *stack)
{
    return registry_item(functions, &(FunctionTime){.key = {frame_function_key(stack->frame)}});
}

static bool can_stand_for_callees(const Stack *stack)
{
    return !stack->frame->wrapper && !(stack->frame->flags & (FRAME_UNNAMED | FRAME_TRUNCATED));
}

static void find_callers(Registry *stacks, uint64_t whole_ns)
{
    g_autoptr(Registry) functions = REGISTRY_OF(FunctionTime);
    for (guint i = 0; i < registry_size(stacks); i++) {
        const SmallStack *small = registry_at(stacks, i);
        for (const Stack *stack = small->key.stack; stack; stack = stack->caller) {
            FunctionTime *function = time_of(functions, stack);
            function->ns += function->last == small ? 0 : small->ns;
            function->last = small;
        }
    }
    for (guint i = 0; i < registry_size(stacks); i++) {
        SmallStack *small = registry_at(stacks, i);
        const Stack *stack = small->key.stack;
        while (stack && !(can_stand_for_callees(stack) &&
                          share_of(time_of(functions, stack)->ns, whole_ns) >= CALLER_SHARE))
            stack = stack->caller;
        small->caller = stack;
    }
}

static SmallStack *small_stack_of(Registry *stacks, const Row *row)
{
    return registry_item(stacks, &(SmallStack){.key = {row->stack}});
}

static void roll_up(const GPtrArray *groups)
{
    uint64_t whole_ns = groups_ns(groups);
    g_autoptr(GPtrArray) small = g_ptr_array_new();
    guint places = 0;
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        if (share_of(times_wall(group->times), whole_ns) < OWN_ROW_SHARE) {
            g_ptr_array_extend(small, group->rows, NULL, NULL);
            places++;
        }
    }
    if (places < CROWD)
        return;

    g_autoptr(Registry) stacks = REGISTRY_OF(SmallStack);
    for (guint i = 0; i < small->len; i++) {
        const Row *row = rows_next(small, i);
        small_stack_of(stacks, row)->ns += times_wall(row->times);
    }
    find_callers(stacks, whole_ns);
    for (guint i = 0; i < small->len; i++) {
        Row *row = small->pdata[i];
        const Stack *stack = small_stack_of(stacks, row)->caller;
        row->is_rolled_up |= stack && stack != row->stack;
        row->stack = stack ?: row->stack;
    }
}

void digest_rows(GPtrArray *rows, Arena *storage)
{
    join_calls(rows);
    g_autoptr(GPtrArray) hot_spots = groups_of_hot_spots(rows);
    if (name_code(hot_spots, storage)) {
        g_ptr_array_unref(hot_spots);
        hot_spots = groups_of_hot_spots(rows);
    }
    roll_up(hot_spots);
}

GPtrArray *digest_copy(const GPtrArray *rows, Arena *storage)
{
    GPtrArray *copy = g_ptr_array_sized_new(rows->len);
    for (guint i = 0; i < rows->len; i++) {
        Row *row = rows->pdata[i];
        g_ptr_array_add(copy, row->wait ? row : arena_copy(storage, row, sizeof *row));
    }
    digest_rows(copy, storage);
    return copy;
}

bool group_is_rolled_up(const Group *group)
{
    uint64_t ns = 0;
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = rows_next(group->rows, i);
        ns += row->is_rolled_up ? times_wall(row->times) : 0;
    }
    return share_of(ns, times_wall(group->times)) >= ROLLED_UP_SHARE;
}
