/* The views of `wallprof report`. A new one is a file here, two declarations below and a row in views.c. */
#pragma once

#include "analysis/query/query.h"
#include "analysis/render/json.h"
#include "analysis/render/page.h"
#include "analysis/render/view_options.h"

typedef void ViewPrinter(Page *page, const Query *query, const ViewOptions *options);
typedef json_object *ViewJson(const Query *query, const ViewOptions *options);

typedef struct {
    const char *name;
    const char *summary;
    ViewPrinter *print;
    ViewJson *json;
} View;

/* The first is the default, and it suggests the others in this order. Ends with a NULL name. */
extern const View views[];

const View *view_find(const char *name);

/* The view itself, or what stands in for it if the query is of an event. */
View view_for_query(const View *view, const Query *query);

ViewPrinter summary_print;
ViewPrinter waits_print;
ViewPrinter threads_print;
ViewJson report_json;

ViewPrinter causes_print, stalls_print, tree_print, callers_print, flat_print, processes_print;
ViewPrinter modules_print, kernel_print, lines_print, loops_print, tasks_print;
ViewJson causes_json, stalls_json, tree_json, callers_json, flat_json, processes_json;
ViewJson modules_json, kernel_json, lines_json, loops_json, tasks_json;

/* For `wallprof stacks`: every thread as of its last sample. */
ViewPrinter snapshot_print;
ViewJson snapshot_json;
