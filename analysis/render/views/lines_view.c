/* Source files, with the time of each line beside it. */
#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"
#include "analysis/render/cost_table.h"
#include "analysis/render/views/source_access.h"
#include "analysis/render/views/source_file.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"
#include "analysis/tables/flat.h"
#include "base/clock.h"

#include <string.h>

#define NOTABLE_SHARE 0.05

enum {
    WANTED_LABEL_WIDTH = 80,
    CONTEXT_LINES = 2,
    NUMBER_WIDTH = 5,
};

/* The sampled lines of one file. */
typedef struct {
    const FlatRow *first;
    const FlatRow *end;
} Lines;

typedef struct {
    uint32_t first;
    uint32_t last;
} Hunk;

typedef struct {
    CostTable table;
    char *const *directories;
    GHashTable *processes; /* from file to the set of those whose stacks name it */
    guint files_shown;
    guint library_files_skipped;
    bool lacks_source;
    bool withholds_source;
} SourceListing;

static bool has_line(const Frame *frame)
{
    return *frame->file && frame->line;
}

static int compare_places(const void *left, const void *right)
{
    const Frame *a = ((const FlatRow *)left)->frame, *b = ((const FlatRow *)right)->frame;
    return strcmp(a->file, b->file) ?: (a->line > b->line) - (a->line < b->line);
}

/* Of FlatRow, by file and line. */
static GArray *sampled_lines(const Query *query, Scope scope)
{
    scope.kernel = false;
    GArray *rows = flat_table(query, scope, FLAT_BY_LINE);
    for (guint i = rows->len; i-- > 0;)
        if (!has_line(g_array_index(rows, FlatRow, i).frame))
            g_array_remove_index_fast(rows, i);
    g_array_sort(rows, compare_places);
    return rows;
}

static bool is_in_range(const Filter *filter, const Frame *frame)
{
    return filter_has_file(filter, frame->file) && frame->line >= filter->first_line &&
           frame->line <= filter->last_line;
}

static bool is_asked_for(const Filter *filter, const Frame *frame)
{
    return is_in_range(filter, frame) || filter_is_about(filter, frame);
}

/* First the files that the filter asks about, then the program's own by the time that ends in them, and then
 * those that only call or are called. */
static Ranking rank_files(const CostTable *table, const GArray *lines)
{
    Ranking files = {0};
    const Filter *filter = table->query->filter;
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lines->len; i++) {
        const Frame *frame = g_array_index(lines, FlatRow, i).frame;
        bool first_ask = is_asked_for(filter, frame) && g_hash_table_add(asked, (char *)frame->file);
        ranking_add(&files, frame->file, first_ask ? table->whole_ns : !frame->wrapper);
    }
    g_autoptr(GPtrArray) rows = scope_rows(table->query, table->scope);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        const Stack *own = stack_own_code(row->stack);
        if (own && has_line(own->frame))
            ranking_add(&files, own->frame->file, times_wall(row->times));
    }
    return files;
}

/* From file to Lines. */
static GHashTable *split_by_file(const GArray *rows)
{
    GHashTable *files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < rows->len; i++) {
        const FlatRow *row = &g_array_index(rows, FlatRow, i);
        if (i == 0 || row[-1].frame->file != row->frame->file)
            g_hash_table_insert(files, (char *)row->frame->file,
                                g_memdup2(&(Lines){.first = row}, sizeof(Lines)));
        ((Lines *)g_hash_table_lookup(files, row->frame->file))->end = row + 1;
    }
    return files;
}

static GHashTable *processes_by_file(const CostTable *table)
{
    GHashTable *files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    for (guint i = 0; i < table->query->rows->len; i++) {
        const Row *row = table->query->rows->pdata[i];
        const char *previous = NULL;
        for (const Stack *stack = row->stack; stack; previous = stack->frame->file, stack = stack->caller) {
            if (stack->frame->file == previous)
                continue;
            GHashTable *processes = g_hash_table_lookup(files, stack->frame->file);
            if (!processes)
                g_hash_table_insert(files, (char *)stack->frame->file,
                                    processes = g_hash_table_new(NULL, NULL));
            g_hash_table_add(processes, (Process *)row->thread->process);
        }
    }
    return files;
}

static SourceFile *find_source(const SourceListing *listing, const char *path, GError **error)
{
    g_autoptr(GHashTable) users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTable *named_by = g_hash_table_lookup(listing->processes, path);
    g_autoptr(GList) processes = named_by ? g_hash_table_get_keys(named_by) : NULL;
    for (const GList *process = processes; process; process = process->next)
        source_access_add_users(users, listing->table.query->profile, process->data);
    if (!processes) /* only a kernel stack names it */
        g_hash_table_add(users, g_strdup(""));
    return source_file_find(path, listing->directories, users, error);
}

/* The stretches to show: each heavy line with `context` lines around it, and all of the filter's range. */
static GArray *find_hunks(CostTable *table, Lines lines, uint32_t context)
{
    const Filter *filter = table->query->filter;
    GArray *hunks = g_array_new(FALSE, FALSE, sizeof(Hunk));
    for (const FlatRow *row = lines.first; row < lines.end; row++) {
        uint32_t line = row->frame->line;
        Hunk hunk = {line - MIN(context, line - 1), line + MIN(context, UINT32_MAX - line)};
        if (is_in_range(filter, row->frame))
            hunk = context ? (Hunk){filter->first_line, filter->last_line} : hunk;
        else if (!cost_table_admits(table, row->cost.total))
            continue;
        while (hunks->len &&
               hunk.first <= (uint64_t)g_array_index(hunks, Hunk, hunks->len - 1).last + context) {
            Hunk earlier = g_array_index(hunks, Hunk, hunks->len - 1);
            hunk = (Hunk){MIN(earlier.first, hunk.first), MAX(earlier.last, hunk.last)};
            g_array_set_size(hunks, hunks->len - 1);
        }
        g_array_append_val(hunks, hunk);
    }
    return hunks;
}

static size_t common_indent(const SourceFile *source, Hunk hunk)
{
    size_t least = SIZE_MAX;
    for (uint32_t number = hunk.first; number <= hunk.last; number++) {
        g_autofree char *text = source_file_line(source, number);
        if (*text)
            least = MIN(least, strspn(text, " "));
    }
    return least;
}

/* For a line whose source is not at hand. */
static void print_bare_line(const CostTable *table, const FlatRow *row)
{
    g_autofree char *name = cost_table_fit_name(table, row->frame->function,
                                                table->label_width - NUMBER_WIDTH - text_columns("  in "));
    cost_table_row(table, &row->cost, DIM "%*u  in " PLAIN "%s", NUMBER_WIDTH, row->frame->line, name);
}

/* `lines` begins at the first sampled line in the hunk. */
static void print_hunk(const CostTable *table, const SourceFile *source, Hunk hunk, Lines lines)
{
    const FlatRow *row = lines.first;
    Hunk readable = {hunk.first, source ? MIN(hunk.last, source_file_line_count(source)) : 0};
    size_t indent = common_indent(source, readable);
    if (readable.first <= readable.last) {
        g_autofree char *name = cost_table_fit_name(
            table, row->frame->function, table->label_width - NUMBER_WIDTH - text_columns("  in "));
        cost_table_row(table, NULL, CYAN "%*s  in %s", NUMBER_WIDTH, "...", name);
    }
    for (uint32_t number = readable.first; number <= readable.last; number++) {
        g_autofree char *text = source_file_line(source, number);
        const Cost *cost = row < lines.end && row->frame->line == number ? &row++->cost : NULL;
        cost_table_row(table, cost, DIM "%*u  %s%s", NUMBER_WIDTH, number, cost ? PLAIN : "",
                       *text ? text + indent : "");
    }
    for (; row < lines.end && row->frame->line <= hunk.last; row++)
        print_bare_line(table, row);
}

static void warn_if_changed(const CostTable *table, const SourceFile *source, Lines lines)
{
    const Frame *last = lines.end[-1].frame;
    int64_t recorded_unix_s = (int64_t)(table->query->profile->start.unix_time_ns / NS_PER_S);
    if (last->line > source_file_line_count(source))
        page_paragraph(table->page,
                       "This file has %s, but line %u was recorded: it is not the version that ran.",
                       count_text(source_file_line_count(source), "line").text, last->line);
    else if (g_str_equal(source->path, last->file) && recorded_unix_s &&
             source->modified_unix_s > recorded_unix_s)
        page_paragraph(table->page, "This file is newer than the recording, so its lines may have moved.");
}

static bool is_library(const Filter *filter, Lines lines)
{
    for (const FlatRow *row = lines.first; row < lines.end; row++)
        if (!row->frame->wrapper || is_asked_for(filter, row->frame))
            return false;
    return true;
}

static void print_header(const CostTable *table)
{
    cost_table_header(table, " line");
    const Filter *filter = table->query->filter;
    if (filter->file)
        cost_table_row(table, &(Cost){.total = scope_times(table->query, table->scope)},
                       "%s:%u-%u as a whole", filter->file, filter->first_line, filter->last_line);
}

static void print_file(SourceListing *listing, Lines lines)
{
    CostTable *table = &listing->table;
    g_autoptr(GArray) heavy = find_hunks(table, lines, 0);
    if (heavy->len == 0)
        return;
    g_autoptr(GError) error = NULL;
    const char *path = lines.first->frame->file;
    g_autoptr(SourceFile) source = find_source(listing, path, &error);
    bool is_withheld = g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES);
    if (!source && !is_withheld && is_library(table->query->filter, lines)) {
        listing->library_files_skipped++;
        return;
    }
    if (listing->files_shown++ == 0)
        print_header(table);
    listing->lacks_source |= !source && !is_withheld;
    listing->withholds_source |= is_withheld;
    g_autofree char *reason = source ? g_strdup("") : g_strdup_printf(" (%s)", error->message);
    g_autofree char *title =
        page_fit(table->page, source ? source->path : path, table->page->width - text_columns(reason));
    page_blank(table->page);
    page_line(table->page, BOLD "%s" PLAIN "%s", title, reason);
    if (source)
        warn_if_changed(table, source, lines);

    g_autoptr(GArray) hunks = source ? find_hunks(table, lines, CONTEXT_LINES) : g_array_ref(heavy);
    for (guint i = 0; i < hunks->len; i++) {
        Hunk hunk = g_array_index(hunks, Hunk, i);
        while (lines.first->frame->line < hunk.first)
            lines.first++;
        print_hunk(table, source, hunk, lines);
    }
}

/* Names the module that most wants debug info. */
static void mention_missing_lines(CostTable *table)
{
    g_auto(Ranking) modules = {0};
    g_autoptr(GPtrArray) rows = scope_rows(table->query, table->scope);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        const Stack *own = stack_own_code(row->stack);
        if (own && !has_line(own->frame) && *own->frame->module->name && !(own->frame->flags & FRAME_JIT))
            ranking_add(&modules, own->frame->module->name, times_wall(row->times));
    }
    Ranked heaviest = ranking_at(&modules, 0);
    if (share_of(heaviest.weight, table->whole_ns) >= NOTABLE_SHARE)
        page_paragraph(
            table->page,
            "%s has no line numbers for %s of the time. Build it with -g or install its debug symbols, "
            "and record again.",
            (const char *)heaviest.key, percent_text(heaviest.weight, table->whole_ns).text);
}

void lines_print(Page *page, const Query *query, const ViewOptions *options)
{
    SourceListing listing = {.table = cost_table_begin(page, query, options, SELF_TIME, WANTED_LABEL_WIDTH),
                             .directories = options->source_directories};
    CostTable *table = &listing.table;
    g_autoptr(GHashTable) processes = listing.processes = processes_by_file(table);
    g_autoptr(GArray) lines = sampled_lines(query, table->scope);
    g_autoptr(GHashTable) by_file = split_by_file(lines);
    g_auto(Ranking) files = rank_files(table, lines);
    for (guint i = 0; i < ranking_size(&files); i++)
        print_file(&listing, *(Lines *)g_hash_table_lookup(by_file, ranking_at(&files, i).key));

    if (listing.files_shown)
        cost_table_end(table, "self is the time on a line itself; total adds all that it calls.");
    else
        cost_table_end_empty(table, table->left_out && !listing.library_files_skipped
                                        ? "No line reaches --min-percent."
                                        : "There are no source lines to show.");
    mention_missing_lines(table);
    if (listing.files_shown && listing.library_files_skipped)
        page_paragraph(page, "Left out for lack of source: %s of standard libraries.",
                       count_text(listing.library_files_skipped, "file").text);
    if (listing.lacks_source)
        page_paragraph(page, "If missing sources have moved, name their folder with --source-dir.");
    if (listing.withholds_source)
        page_paragraph(page,
                       "A program can name any file as its source. So a file is shown only if the "
                       "program's user and whoever could write the recording may read it, or every user "
                       "if those are not known. To allow more, name the folder with --source-dir.");
}

json_object *lines_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    json_object *document = cost_json_new(query);
    json_object *list = json_set(document, "lines", json_object_new_array());
    g_autoptr(GArray) lines = sampled_lines(query, (Scope){0});
    uint64_t outside_ns = times_wall(query->times);
    for (guint i = 0; i < lines->len; i++) {
        const FlatRow *row = &g_array_index(lines, FlatRow, i);
        json_object *object = json_append(list, json_object_new_object());
        json_set_text(object, "file", row->frame->file);
        json_set_count(object, "line", row->frame->line);
        json_set_function(object, row->frame);
        json_set_cost(object, query, row->cost);
        outside_ns -= times_wall(row->cost.self);
    }
    json_set_outside(document, query, outside_ns);
    return document;
}
