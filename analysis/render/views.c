#include "analysis/render/views.h"

const View views[] = {
    {"summary", "where it waits and computes, on one screen", summary_print, report_json},
    {"waits", "every wait, with its stack and holder", waits_print, report_json},
    {"threads", "each thread's running, runnable and blocked time", threads_print, report_json},
    {0},
};

const View *view_find(const char *name)
{
    for (const View *view = views; view->name; view++)
        if (g_str_equal(view->name, name))
            return view;
    return NULL;
}
