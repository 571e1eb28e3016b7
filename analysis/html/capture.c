#include "analysis/html/capture.h"

#include "analysis/export/json_stream.h"

#include <stdlib.h>

enum {
    COLUMNS = 90,
};

FILE *capture_open(CapturedText *capture)
{
    capture->stream = open_memstream(&capture->bytes, &capture->size);
    if (!capture->stream)
        g_error("out of memory");
    return capture->stream;
}

Page capture_page(CapturedText *capture)
{
    return (Page){.out = capture_open(capture), .width = COLUMNS};
}

const char *capture_text(CapturedText *capture)
{
    if (fflush(capture->stream) != 0 || ferror(capture->stream))
        g_error("out of memory");
    return capture->bytes;
}

void capture_move(CapturedText *capture, FILE *json, const char *before)
{
    json_stream_text(json, before, capture_text(capture) + capture->moved);
    capture->moved = capture->size;
}

void capture_clear(CapturedText *capture)
{
    if (capture->stream)
        fclose(capture->stream);
    free(capture->bytes);
}
