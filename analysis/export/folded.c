/* `process;thread;outermost;...;innermost;kernel_function_[k] MICROSECONDS`, sorted. For an event, the number
 * is its count. */
#include "analysis/export/formats.h"
#include "analysis/export/path.h"
#include "analysis/query/row_traits.h"
#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    char *frames;
    uint64_t ns;
} FoldedLine;

/* The format has no escapes. */
static void append_name(GString *line, const char *name, const char *suffix)
{
    if (line->len)
        g_string_append_c(line, ';');
    size_t start = line->len;
    g_string_append(line, name_or_placeholder(name));
    for (char *at = line->str + start; (at = strchr(at, ';'));)
        *at = ':';
    g_string_append(line, suffix);
}

/* flamegraph.pl would read a last name such as "worker 3" as a name and a second count. */
static void join_trailing_number(GString *line)
{
    char *space = strrchr(line->str, ' ');
    if (space && space[1 + strspn(space + 1, "0123456789.")] == '\0')
        *space = '_';
}

static void describe_row(GString *line, Path *path, const Row *row)
{
    g_string_truncate(line, 0);
    append_name(line, row->thread->process->name, "");
    append_name(line, thread_label(row->thread), "");
    path_follow(path, row);
    for (guint i = 0; i < path->depth; i++)
        append_name(line, path->frames[i]->function, i < path->user_depth ? "" : "_[k]");
    join_trailing_number(line);
}

static void line_free(void *line)
{
    g_free(((FoldedLine *)line)->frames);
    g_free(line);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp((*(FoldedLine **)a)->frames, (*(FoldedLine **)b)->frames);
}

/* Rows that are sure to make the same line. Most of a pool's do, and comparing pointers is cheap. */
typedef struct {
    struct {
        const char *program;
        const char *thread;
        const Stack *stack;
        const Stack *kernel_stack;
        const void *wchan;
    } key;
    const Row *row;
    uint64_t ns;
} Alike;

static Registry *gather_alike(const Query *query)
{
    Registry *all = REGISTRY_OF(Alike);
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = query->rows->pdata[i];
        Alike wanted = {
            {row_program(row), thread_label(row->thread), row->stack, row->kernel_stack, row_wchan(row)},
            .row = row};
        Alike *alike = registry_item(all, &wanted);
        alike->ns += times_wall(row->times);
    }
    return all;
}

static GPtrArray *merge_rows(const Query *query)
{
    g_autoptr(Registry) all = gather_alike(query);
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
    g_autoptr(GHashTable) by_frames = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) frames = g_string_new(NULL);
    g_auto(Path) path = path_init();
    for (guint i = 0; i < registry_size(all); i++) {
        const Alike *alike = registry_at(all, i);
        describe_row(frames, &path, alike->row);
        FoldedLine *line = g_hash_table_lookup(by_frames, frames->str);
        if (!line) {
            line = g_new0(FoldedLine, 1);
            line->frames = g_strdup(frames->str);
            g_hash_table_insert(by_frames, line->frames, line);
            g_ptr_array_add(lines, line);
        }
        line->ns += alike->ns;
    }
    g_ptr_array_sort(lines, compare_lines);
    return lines;
}

void folded_write(FILE *out, const Query *query)
{
    g_autoptr(GPtrArray) lines = merge_rows(query);
    uint64_t unit = query->counter ? 1 : NS_PER_US;
    /* What one line loses by rounding goes to the next, so that the total stays right. */
    uint64_t carried_ns = unit / 2;
    for (guint i = 0; i < lines->len; i++) {
        const FoldedLine *line = lines->pdata[i];
        carried_ns += line->ns;
        if (carried_ns >= unit)
            fprintf(out, "%s %" PRIu64 "\n", line->frames, carried_ns / unit);
        carried_ns %= unit;
    }
}
