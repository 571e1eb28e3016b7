#include "cli/top/panes.h"

const Pane panes[PANE_COUNT] = {
    {.name = "waits", .list = waits_pane_list, .shows_threads = true},
    {.name = "functions", .list = functions_pane_list, .orders = {"self", "total", "running"}},
    {.name = "tree", .list = tree_pane_list},
    {.name = "threads", .list = threads_pane_list, .orders = {"activity", "running", "runnable", "tid"}},
    {.name = "output", .list = output_pane_list, .needs_command = true},
};
