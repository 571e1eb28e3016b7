#include "analysis/export/formats.h"

const Format formats[] = {
    {.name = "folded", .summary = "one line per stack, for flamegraph.pl", .write = folded_write},
    {0},
};

const Format *format_find(const char *name)
{
    for (const Format *format = formats; format->name; format++)
        if (g_str_equal(format->name, name))
            return format;
    return NULL;
}
