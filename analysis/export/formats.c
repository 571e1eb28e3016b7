#include "analysis/export/formats.h"

const Format formats[] = {
    {.name = "folded", .summary = "one line per stack, for flamegraph.pl", .write = folded_write},
    {.name = "pprof",
     .summary = "for go tool pprof and profile servers",
     .write = pprof_write,
     .binary = true},
    {.name = "speedscope", .summary = "each thread's stacks in time order", .write = speedscope_write},
    {.name = "trace",
     .summary = "a timeline of stacks and states, for Perfetto",
     .write = trace_write,
     .needs_time = true},
    {.name = "callgrind", .summary = "time by line and call, for KCachegrind", .write = callgrind_write},
    {.name = "dot", .summary = "the call graph, for Graphviz", .write = dot_write},
    {.name = "html",
     .summary = "one page to explore in a browser, offline",
     .write = html_write,
     .needs_time = true},
    {0},
};

const Format *format_find(const char *name)
{
    for (const Format *format = formats; format->name; format++)
        if (g_ascii_strcasecmp(format->name, name) == 0)
            return format;
    return NULL;
}
