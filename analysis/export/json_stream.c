#include "analysis/export/json_stream.h"

#include <string.h>

void json_stream_text(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    fputc('"', out);
    while (*text) {
        size_t plain = strcspn(text, "\"\\\n");
        fwrite(text, 1, plain, out);
        text += plain;
        if (*text) {
            fprintf(out, "\\%c", *text == '\n' ? 'n' : *text);
            text++;
        }
    }
    fputc('"', out);
}
