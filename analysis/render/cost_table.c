#include "analysis/render/cost_table.h"

#include "analysis/render/heading.h"
#include "analysis/render/words.h"

#include <math.h>

typedef struct {
    ShortText self, self_share, total, share, running, runnable, blocked;
} Cells;

static char *cells_text(const CostTable *table, const Cells *cells)
{
    GString *text = g_string_new(NULL);
    if (table->self != SELF_NONE)
        g_string_append_printf(text, "%7s ", cells->self.text);
    if (table->self == SELF_TIME_AND_SHARE)
        g_string_append_printf(text, "%4s ", cells->self_share.text);
    g_string_append_printf(text, "%7s %4s ", cells->total.text, cells->share.text);
    if (table->query->counter)
        return g_string_free(g_string_append_c(text, ' '), FALSE);
    g_string_append_printf(text, table->compact ? "%5s %4s %4s  " : "%8s %8s %7s  ", cells->running.text,
                           cells->runnable.text, cells->blocked.text);
    return g_string_free(text, FALSE);
}

static int width_left(const CostTable *table)
{
    g_autofree char *blank = cells_text(table, &(Cells){0});
    return table->page->width - text_columns(blank);
}

Scope view_scope(const Query *query, const ViewOptions *options)
{
    bool in_kernel = false, in_program = false;
    for (guint i = 0; i < query->profile->frames->len && !in_program; i++) {
        const Frame *frame = query->profile->frames->pdata[i];
        if (filter_is_about(query->filter, frame))
            *(frame->flags & FRAME_KERNEL ? &in_kernel : &in_program) = true;
    }
    return (Scope){.kernel = options->kernel || (in_kernel && !in_program)};
}

uint64_t view_least_ns(const Query *query, const ViewOptions *options)
{
    uint64_t whole_ns = times_wall(scope_times(query, (Scope){.folds_idle = true}));
    return MIN(whole_ns, (uint64_t)llround(options->min_share * (double)whole_ns));
}

CostTable cost_table_begin(Page *page, const Query *query, const ViewOptions *options, SelfColumn self,
                           int label_width)
{
    heading_print(page, query);
    CostTable table = {
        .page = page,
        .query = query,
        .scope = view_scope(query, options),
        .self = self,
        .min_share = options->min_share,
    };
    table.scope.folds_idle = true;
    table.whole_ns = times_wall(scope_times(query, table.scope));
    table.least_ns = view_least_ns(query, options);
    table.compact = !query->counter && width_left(&table) < label_width;
    table.label_width = width_left(&table);
    return table;
}

void cost_table_header(const CostTable *table, const char *label)
{
    static const Cells wide = {{"self"}, {""}, {"total"}, {""}, {"running"}, {"runnable"}, {"blocked"}};
    static const Cells compact = {{"self"}, {""}, {"total"}, {""}, {"run"}, {"rdy"}, {"blk"}};
    g_autofree char *names = cells_text(table, table->compact ? &compact : &wide);
    page_blank(table->page);
    page_line(table->page, BOLD "%s%s", names, label);
}

static ShortText time_cell(const CostTable *table, uint64_t ns)
{
    return ns ? amount_text(table->query, ns) : (ShortText){"-"};
}

static ShortText state_cell(const CostTable *table, uint64_t ns, uint64_t row_ns)
{
    return ns && table->compact ? percent_text(ns, row_ns) : time_cell(table, ns);
}

static Cells cells_of(const CostTable *table, const Cost *cost)
{
    uint64_t self_ns = times_wall(cost->self), total_ns = times_wall(cost->total);
    return (Cells){
        .self = time_cell(table, self_ns),
        .self_share = self_ns ? percent_text(self_ns, table->whole_ns) : (ShortText){""},
        .total = time_cell(table, total_ns),
        .share = percent_text(total_ns, table->whole_ns),
        .running = state_cell(table, cost->total.running_ns, total_ns),
        .runnable = state_cell(table, cost->total.runnable_ns, total_ns),
        .blocked = state_cell(table, cost->total.blocked_ns, total_ns),
    };
}

void cost_table_row(const CostTable *table, const Cost *cost, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *label = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Cells cells = cost ? cells_of(table, cost) : (Cells){0};
    g_autofree char *times = cells_text(table, &cells);
    page_line(table->page, "%s%s", times, label);
}

bool cost_table_admits(CostTable *table, Times times)
{
    bool admitted = times_wall(times) >= table->least_ns;
    table->left_out |= !admitted;
    return admitted;
}

static void mention_folded(const CostTable *table)
{
    uint64_t folded_ns = times_wall(table->query->times) - table->whole_ns;
    if (folded_ns)
        page_paragraph(table->page, "Threads that only wait for work or helpers (%s) count with --idle show.",
                       duration_text(folded_ns).text);
}

void cost_table_end(const CostTable *table, const char *legend)
{
    Page *page = table->page;
    page_blank(page);
    g_autoptr(GString) text = g_string_new(legend);
    if (table->query->counter)
        g_string_replace(text, " time", " count", 0);
    page_paragraph(page, "%s%s", text->str,
                   table->compact ? " run, rdy and blk split the total into running, runnable and blocked."
                                  : "");
    if (table->left_out)
        page_paragraph(page, "Rows under %g%% are left out; --min-percent 0 shows them.",
                       100 * table->min_share);
    mention_folded(table);
}

void cost_table_end_empty(const CostTable *table, const char *reason)
{
    page_blank(table->page);
    page_paragraph(table->page, "%s", reason);
    mention_folded(table);
}

char *cost_table_fit_name(const CostTable *table, const char *function, int columns)
{
    if (text_columns(function) <= columns)
        return g_strdup(function);
    g_autofree char *name = short_function_name(function);
    return page_fit(table->page, name, columns);
}

json_object *cost_json_new(const Query *query)
{
    json_object *document = json_object_new_object();
    json_set_seconds(document, "duration_s", range_length(query->range));
    if (query->counter)
        json_set_text(document, "event", query->counter->name);
    json_set_amount(document, query, "wall_s", query->times);
    return document;
}

void json_set_total(json_object *object, const Query *query, Times total)
{
    json_set_amount(object, query, "seconds", total);
}

void json_set_outside(json_object *object, const Query *query, uint64_t amount)
{
    if (query->counter)
        json_set_count(object, "outside_count", amount);
    else
        json_set_seconds(object, "outside_s", amount);
}

void json_set_cost(json_object *object, const Query *query, Cost cost)
{
    json_set_total(object, query, cost.total);
    if (query->counter) {
        json_set_count(object, "self_count", times_wall(cost.self));
        return;
    }
    json_set_seconds(object, "self_s", times_wall(cost.self));
    json_set_times(json_set(object, "self", json_object_new_object()), cost.self);
}

void json_set_function(json_object *object, const Frame *frame)
{
    json_set_text(object, "function", frame->function);
    json_set_text(object, "module", frame->module->name);
}
