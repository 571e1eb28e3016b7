#include "analysis/render/views/views.h"

#include "analysis/render/views/event_views.h"

const View views[] = {
    {"summary", "what holds it up, on one screen", summary_print, report_json},
    {"waits", "every wait, with its stack and holder", waits_print, report_json},
    {"causes", "each wait charged to the end of its chain", causes_print, causes_json},
    {"stalls", "the longest single waits and event-loop turns, and when", stalls_print, stalls_json},
    {"tasks", "where goroutines and asyncio's tasks wait", tasks_print, tasks_json},
    {"tree", "top-down: each function with all that it calls", tree_print, tree_json},
    {"callers", "bottom-up: where time is spent, and who calls that", callers_print, callers_json},
    {"flat", "each function's self and total time", flat_print, flat_json},
    {"threads", "each thread's running, runnable and blocked time", threads_print, report_json},
    {"processes", "the same for each process", processes_print, processes_json},
    {"modules", "each program's and library's time", modules_print, modules_json},
    {"kernel", "what the kernel ran or waited in, and for which call", kernel_print, kernel_json},
    {"lines", "source code, with each line's time", lines_print, lines_json},
    {"loops", "each loop's time, with its callees and waits", loops_print, loops_json},
    {0},
};

const View *view_find(const char *name)
{
    for (const View *view = views; view->name; view++)
        if (g_ascii_strcasecmp(view->name, name) == 0)
            return view;
    return NULL;
}

View view_for_query(const View *view, const Query *query)
{
    static const View stand_ins[] = {
        {"summary", .print = event_summary_print, .json = event_report_json},
        {"waits", .print = event_stacks_print, .json = event_report_json},
        {"causes", .print = event_stacks_print, .json = event_report_json},
        {"stalls", .print = event_stacks_print, .json = event_report_json},
        {"threads", .print = event_threads_print, .json = event_report_json},
    };
    for (size_t i = 0; query->counter && i < G_N_ELEMENTS(stand_ins); i++)
        if (g_str_equal(stand_ins[i].name, view->name))
            return stand_ins[i];
    return *view;
}
