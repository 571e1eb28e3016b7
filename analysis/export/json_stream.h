/* For JSON that is too large to build as objects first. */
#pragma once

#include <stdio.h>

/* Writes `before`, then the text as a JSON string. It must be lines of printable text, as a profile's is. */
void json_stream_text(FILE *out, const char *before, const char *text);

/* What goes before an array's item. */
static inline const char *json_stream_comma(size_t index)
{
    return index ? "," : "";
}
