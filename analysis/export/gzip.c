#include "analysis/export/gzip.h"

#include <stdio.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    LEVEL = 4,
    GZIP_WINDOW = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
};

GString *gzip_pack(const char *bytes, size_t size)
{
    z_stream stream = {.next_in = (const Bytef *)bytes};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    GString *packed = g_string_new(NULL);
    for (int status = Z_OK; status == Z_OK;) {
        char block[BUFSIZ];
        size_t left = size - stream.total_in;
        stream.avail_in = MIN(left, UINT_MAX);
        stream.next_out = (Bytef *)block;
        stream.avail_out = sizeof block;
        status = deflate(&stream, left == stream.avail_in ? Z_FINISH : Z_NO_FLUSH);
        g_string_append_len(packed, block, (gssize)(sizeof block - stream.avail_out));
    }
    deflateEnd(&stream);
    return packed;
}
