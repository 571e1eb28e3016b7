/* For JSON that is too large to build as objects first. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Writes `before`, then the text as a JSON string. It must be lines of printable text, as a profile's is. */
void json_stream_text(FILE *out, const char *before, const char *text);

static inline void json_stream_flag(FILE *out, const char *before, bool flag)
{
    fprintf(out, "%s%s", before, flag ? "true" : "false");
}

/* What goes before an array's item. */
static inline const char *json_stream_comma(size_t index)
{
    return index ? "," : "";
}
