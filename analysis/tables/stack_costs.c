#include "analysis/tables/stack_costs.h"

static const Module no_module = {.name = "", .path = "", .build_id = ""};
static const Frame no_frame = {.function = NO_STACK_NAME, .module = &no_module, .file = ""};
static const Stack no_stack = {.depth = 1, .frame = &no_frame};

typedef struct CostNode CostNode;
struct CostNode {
    const Stack *stack;
    Cost cost;
    CostNode *unvisited_callee;
    CostNode *sibling;
};

/* Only the parent's stack tells from where a program was run. A timer is the program's own code too. */
static bool is_unfolded(const Query *query, const ThreadTotal *thread, const Row *row)
{
    return query_counts_as_active(query, thread, row) || row->role == ROLE_BACKGROUND ||
           (row->role == ROLE_DELEGATING && row->wait->kind == WAIT_CHILD);
}

GPtrArray *scope_rows(const Query *query, Scope scope)
{
    GPtrArray *rows = g_ptr_array_sized_new(query->rows->len);
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        for (guint j = 0; j < total->rows->len; j++)
            if (!scope.folds_idle || is_unfolded(query, total, total->rows->pdata[j]))
                g_ptr_array_add(rows, total->rows->pdata[j]);
    }
    return rows;
}

Times scope_times(const Query *query, Scope scope)
{
    g_autoptr(GPtrArray) rows = scope_rows(query, scope);
    Times times = {0};
    for (guint i = 0; i < rows->len; i++)
        times_add(&times, ((const Row *)rows->pdata[i])->times);
    return times;
}

RowStack scope_stack(Scope scope, const Row *row)
{
    if (!row->stack)
        return (RowStack){.outer = row->kernel_stack ?: &no_stack};
    return (RowStack){row->stack, scope.kernel ? row->kernel_stack : NULL};
}

void account_book(Account *account, const StackVisit *visit)
{
    if (!visit->entering) {
        account->open--;
        return;
    }
    times_add(&account->cost.self, visit->cost.self);
    if (account->open++ == 0)
        times_add(&account->cost.total, visit->cost.total);
}

static void add_row(CostNode *nodes, RowStack stack, Times times)
{
    times_add(&nodes[stack.outer->id].cost.total, times);
    if (stack.inner)
        times_add(&nodes[stack.inner->id].cost.total, times);
    times_add(&nodes[(stack.inner ?: stack.outer)->id].cost.self, times);
}

/* A caller's id is lower than its callees', so one pass from the top sums every total. */
static void link_nodes(CostNode *nodes, const Profile *profile, CostNode *root)
{
    for (guint id = profile->stacks->len + 1; id-- > 0;) {
        CostNode *node = &nodes[id];
        if (!times_wall(node->cost.total))
            continue;
        node->stack = id ? profile->stacks->pdata[id - 1] : &no_stack;
        CostNode *caller = node->stack->caller ? &nodes[node->stack->caller->id] : root;
        times_add(&caller->cost.total, node->cost.total);
        node->sibling = caller->unvisited_callee;
        caller->unvisited_callee = node;
    }
}

void stack_costs_walk(const Query *query, Scope scope, StackVisitor *visit, void *context)
{
    g_autofree CostNode *nodes = g_new0(CostNode, query->profile->stacks->len + 1);
    g_autoptr(GPtrArray) rows = scope_rows(query, scope);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        add_row(nodes, scope_stack(scope, row), row->times);
    }
    CostNode root = {0};
    link_nodes(nodes, query->profile, &root);

    for (CostNode *node = &root; node != &root || root.unvisited_callee;) {
        CostNode *callee = node->unvisited_callee;
        if (callee) {
            node->unvisited_callee = callee->sibling;
            node = callee;
            visit(&(StackVisit){node->stack, node->cost, .entering = true}, context);
        } else {
            visit(&(StackVisit){node->stack, node->cost, .entering = false}, context);
            node = node->stack->caller ? &nodes[node->stack->caller->id] : &root;
        }
    }
}
