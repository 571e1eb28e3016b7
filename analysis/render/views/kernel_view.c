/* What the kernel ran or waited in, and which calls led there. */
#include "analysis/model/frames.h"
#include "analysis/render/views/modules_view.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"
#include "analysis/tables/kernel_table.h"

enum {
    WANTED_LABEL_WIDTH = 55,
    CALLS_SHOWN = 3, /* under each function */
};

/* "fdatasync < flush aof.c:1218 < main" */
static char *call_text(const CostTable *table, const KernelGroup *call, int columns)
{
    const Frame *library = stack_library_call(call->stack);
    g_autofree char *name = library ? short_function_name(library->function) : NULL;
    g_autofree char *start = name ? g_strconcat(name, " < ", NULL) : g_strdup("");
    g_autofree char *own = call_chain_text(table->page, stack_own_code(call->stack), call->shared_depth,
                                           columns - text_columns(start));
    return g_strconcat(start, own, NULL);
}

static void print_calls(CostTable *table, const GPtrArray *rows, guint limit, const char *prefix)
{
    g_autoptr(GPtrArray) calls = kernel_table(rows, KERNEL_BY_CALL);
    for (guint i = 0; i < MIN(calls->len, limit); i++) {
        const KernelGroup *call = calls->pdata[i];
        bool is_first_under_function = *prefix && i == 0;
        if (!is_first_under_function && !cost_table_admits(table, call->times))
            return;
        g_autofree char *text = call_text(table, call, table->label_width - text_columns(prefix));
        bool repeats_times = *prefix && calls->len == 1;
        cost_table_row(table, repeats_times ? NULL : &(Cost){.total = call->times}, DIM "%s" PLAIN "%s",
                       prefix, text);
    }
}

/* Every context switch happens in the scheduler. */
static KernelKey function_key(const Query *query)
{
    return g_strcmp0(query->filter->event, "context-switches") == 0 ? KERNEL_BY_SWITCH : KERNEL_BY_FUNCTION;
}

void kernel_print(Page *page, const Query *query, const ViewOptions *options)
{
    CostTable table = cost_table_begin(page, query, options, SELF_NONE, WANTED_LABEL_WIDTH);
    g_autoptr(GPtrArray) rows = scope_rows(query, table.scope);
    g_autoptr(GPtrArray) functions = kernel_table(rows, function_key(query));
    if (functions->len == 0) {
        cost_table_end_empty(
            &table,
            query->counter
                ? "None of these events was seen in the kernel."
                : "No sample was found in the kernel. To see it run, record as root, with perf events.");
        return;
    }
    cost_table_header(&table, "call into the kernel");
    print_calls(&table, rows, G_MAXUINT, "");

    cost_table_header(&table, "kernel function that ran or waited");
    bool unnamed = false;
    for (guint i = 0; i < functions->len; i++) {
        const KernelGroup *group = functions->pdata[i];
        if (!cost_table_admits(&table, group->times))
            break;
        unnamed |= i == 0 && g_str_equal(group->function, KERNEL_NAME);
        cost_table_row(&table, &(Cost){.total = group->times}, BOLD "%s" PLAIN "  %s", group->function,
                       g_str_equal(group->module, KERNEL_NAME) ? "" : group->module);
        print_calls(&table, group->rows, CALLS_SHOWN, "  from ");
    }
    kernel_modules_print(&table, "kernel module", 2);
    cost_table_end(&table,
                   unnamed ? KERNEL_NAME
                       " is the time whose function is unknown; `wallprof doctor` tells what would show it."
                           : "--view tree --kernel shows whole kernel stacks.");
}

static json_object *calls_json(const Query *query, const GPtrArray *rows, JsonFrames *frames)
{
    json_object *list = json_object_new_array();
    g_autoptr(GPtrArray) calls = kernel_table(rows, KERNEL_BY_CALL);
    for (guint i = 0; i < calls->len; i++) {
        const KernelGroup *call = calls->pdata[i];
        json_object *object = json_append(list, json_object_new_object());
        json_set_total(object, query, call->times);
        json_set_stack(object, "stack", call->stack, frames);
    }
    return list;
}

json_object *kernel_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    json_object *document = cost_json_new(query);
    json_object *functions = json_set(document, "functions", json_object_new_array());
    g_autoptr(JsonFrames) frames = json_frames_new();
    g_autoptr(GPtrArray) groups = kernel_table(query->rows, function_key(query));
    uint64_t outside_ns = times_wall(query->times);
    for (guint i = 0; i < groups->len; i++) {
        const KernelGroup *group = groups->pdata[i];
        json_object *object = json_append(functions, json_object_new_object());
        json_set_text(object, "function", group->function);
        json_set_text(object, "module", group->module);
        json_set_total(object, query, group->times);
        json_set(object, "calls", calls_json(query, group->rows, frames));
        outside_ns -= times_wall(group->times);
    }
    json_set_kernel_modules(document, query);
    json_set_outside(document, query, outside_ns);
    return document;
}
