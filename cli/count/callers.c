#include "cli/count/callers.h"

#include "analysis/render/words.h"
#include "base/text.h"

#include <inttypes.h>

enum {
    MAX_BRANCHES = 10,
    FIGURE_COLUMNS = 21,
    INDENT = 2,
};

/* The share of all calls that earns a branch its line, at each level. */
static const unsigned min_percents[] = {0, 1, 10};

typedef struct {
    Page *page;
    uint64_t seen;
} Tree;

uint64_t count_calls_in(const GPtrArray *stacks)
{
    uint64_t calls = 0;
    for (guint i = 0; i < stacks->len; i++)
        calls += ((const CallerStack *)stacks->pdata[i])->count;
    return calls;
}

/* NULL beyond its end, and for the C library's start-up. */
static const char *function_at(const CallerStack *stack, guint depth)
{
    const CallerFrame *frames = (const CallerFrame *)stack->frames->data;
    if (depth >= stack->frames->len || (depth > 0 && g_str_equal(frames[depth - 1].function, "main")))
        return NULL;
    return frames[depth].function;
}

/* NULL unless they all have the same one. */
static const char *shared_function_at(const GPtrArray *stacks, guint depth)
{
    const char *function = function_at(stacks->pdata[0], depth);
    for (guint i = 1; i < stacks->len; i++)
        if (g_strcmp0(function, function_at(stacks->pdata[i], depth)) != 0)
            return NULL;
    return function;
}

/* What every system call passes through would only take the room of the program's own frames. */
static bool is_kernel_entry(const char *function)
{
    static const char *const prefixes[] = {"entry_SYSCALL_", "do_syscall_64", "x64_sys_call",
                                           "invoke_syscall", "el0_svc",       "do_el0_svc",
                                           "el0t_64_sync"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(function, prefixes[i]))
            return true;
    return false;
}

static int compare_branches(const void *left, const void *right)
{
    uint64_t a = count_calls_in(*(GPtrArray *const *)left), b = count_calls_in(*(GPtrArray *const *)right);
    return (a < b) - (a > b);
}

/* An array of stacks for each function at that depth, the most calls first. */
static GPtrArray *branches_at(const GPtrArray *stacks, guint depth)
{
    GPtrArray *branches = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_function = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < stacks->len; i++) {
        const char *function = function_at(stacks->pdata[i], depth);
        if (!function)
            continue;
        GPtrArray *branch = g_hash_table_lookup(by_function, function);
        if (!branch) {
            g_ptr_array_add(branches, branch = g_ptr_array_new());
            g_hash_table_insert(by_function, (char *)function, branch);
        }
        g_ptr_array_add(branch, stacks->pdata[i]);
    }
    g_ptr_array_sort(branches, compare_branches);
    return branches;
}

static void print_line(const Tree *tree, uint64_t calls, guint level, const char *text)
{
    page_line(tree->page, "%12" PRIu64 "  %5s  %*s%s", calls, percent_text(calls, tree->seen).text,
              (int)level * INDENT, "", text);
}

/* Prints the frames from `*depth` that the stacks share, and moves past them. False if they did not all fit.
 */
static bool print_shared_frames(const Tree *tree, const GPtrArray *stacks, guint *depth, guint level)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int columns = tree->page->width - FIGURE_COLUMNS - (int)level * INDENT;
    const char *function;
    for (; (function = shared_function_at(stacks, *depth)); ++*depth) {
        if (text->len > 0 && is_kernel_entry(function))
            continue;
        g_autofree char *printable = text_printable(function);
        g_autofree char *name = short_function_name(printable);
        if (text->len > 0 && text_columns(text->str) + text_columns(" < ") + text_columns(name) > columns)
            break;
        g_string_append_printf(text, "%s%s", text->len > 0 ? " < " : level > 0 ? "< " : "", name);
    }
    print_line(tree, count_calls_in(stacks), level, text->str);
    return function == NULL;
}

/* Returns how many calls it has shown. */
static uint64_t print_branches(const Tree *tree, const GPtrArray *stacks, guint depth, guint level)
{
    g_autoptr(GPtrArray) branches = branches_at(stacks, depth);
    uint64_t shown = 0;
    for (guint i = 0; i < MIN(branches->len, MAX_BRANCHES); i++) {
        uint64_t calls = count_calls_in(branches->pdata[i]);
        if (calls * 100 < tree->seen * min_percents[level])
            break;
        shown += calls;
        guint next_depth = depth;
        if (print_shared_frames(tree, branches->pdata[i], &next_depth, level) &&
            level + 1 < G_N_ELEMENTS(min_percents))
            print_branches(tree, branches->pdata[i], next_depth, level + 1);
    }
    return shown;
}

void count_print_callers(Page *page, const GPtrArray *stacks, uint64_t total)
{
    Tree tree = {page, count_calls_in(stacks)};
    uint64_t shown = print_branches(&tree, stacks, 0, 0);
    if (shown < tree.seen)
        print_line(&tree, tree.seen - shown, 0, "(others; --json lists them all)");
    if (tree.seen < total)
        page_paragraph(page,
                       "This is a sample, of %" PRIu64 " of the %" PRIu64
                       " calls: the other stacks came too fast, or could not be walked.",
                       tree.seen, total);
}
