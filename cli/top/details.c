#include "cli/top/details.h"

#include "analysis/render/entries.h"
#include "analysis/render/words.h"
#include "analysis/tables/flat.h"

enum {
    INDENT = 4,
    MAX_GROUPS = 5,
};

static void print_stacks(Page *page, const char *whose, const Stack *stack, const Stack *kernel_stack)
{
    page_line(page, "  " BOLD "Stack of %s", whose);
    if (kernel_stack)
        stack_print(page, kernel_stack, INDENT);
    stack_print(page, stack, INDENT);
}

void details_print_group(Page *page, const Query *query, const Group *group, const Holding *holding)
{
    EntryStyle style = {query, times_wall(query_active_times(query)), .brief = true};
    const Row *typical = group->typical;
    if (typical->role != ROLE_ACTIVE && query_folds_idle(query))
        style.whole_ns = 0;
    if (typical->wait)
        wait_entry_print(page, group, holding, style);
    else
        hot_spot_print(page, group, style);
    g_autofree char *who = thread_text(typical->thread);
    print_stacks(page, who, typical->stack, typical->kernel_stack);
    for (; holding && holding->sample && !holding->scattered; holding = holding->next) {
        g_autofree char *holder = thread_text(holding->thread);
        g_autofree char *whose = g_strconcat("the holder, ", holder, NULL);
        print_stacks(page, whose, holding->sample->stack, holding->sample->kernel_stack);
    }
}

static int compare_groups(const void *left, const void *right)
{
    return heavier_first(times_wall((*(Group **)left)->times), times_wall((*(Group **)right)->times));
}

void details_print_rows(Page *page, const Query *query, const GPtrArray *rows)
{
    g_autoptr(GPtrArray) waits = groups_of_waits(rows, MERGE_RESOURCES);
    g_autoptr(GPtrArray) running = groups_of_running_stacks(rows);
    g_autoptr(Holders) holders = holders_new(query, waits);
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    g_ptr_array_extend(groups, waits, NULL, NULL);
    g_ptr_array_extend(groups, running, NULL, NULL);
    g_ptr_array_sort(groups, compare_groups);
    for (guint i = 0; i < MIN(groups->len, MAX_GROUPS); i++) {
        const Group *group = groups->pdata[i];
        g_autoptr(Holding) holding = group->typical->wait ? holders_explain(holders, group) : NULL;
        page_blank(page);
        details_print_group(page, query, group, holding);
    }
    if (groups->len > MAX_GROUPS)
        page_line(page, DIM "and %s", count_text(groups->len - MAX_GROUPS, "smaller stack").text);
}

static bool passes_through(const Stack *stack, const Frame *frame)
{
    while (stack && !frame_same_function(stack->frame, frame))
        stack = stack->caller;
    return stack;
}

void details_print_function(Page *page, const Query *query, const Frame *frame)
{
    const Scope scope = {.folds_idle = true};
    g_autoptr(GPtrArray) rows = scope_rows(query, scope);
    g_autoptr(GPtrArray) through = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++)
        if (passes_through(scope_stack(scope, rows->pdata[i]).outer, frame))
            g_ptr_array_add(through, rows->pdata[i]);
    page_paragraph(page, "All stacks through %s", frame->function);
    details_print_rows(page, query, through);
}
