#include "base/glib_backports.h"

#include <string.h>

void *g_memdup2(const void *bytes, size_t size)
{
    return bytes && size ? memcpy(g_malloc(size), bytes, size) : NULL;
}

void g_string_replace(GString *text, const char *find, const char *replacement, unsigned limit)
{
    g_auto(GStrv) parts = g_strsplit(text->str, find, limit ? (int)limit + 1 : 0);
    g_autofree char *joined = g_strjoinv(replacement, parts);
    g_string_assign(text, joined);
}
