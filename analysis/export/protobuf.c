#include "analysis/export/protobuf.h"

enum {
    WIRE_VARINT = 0,
    WIRE_SIZED = 2,
};

void protobuf_varint(GString *message, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(message, (char)(number | 0x80));
    g_string_append_c(message, (char)number);
}

void protobuf_number(GString *message, uint32_t field, uint64_t number)
{
    protobuf_varint(message, field << 3 | WIRE_VARINT);
    protobuf_varint(message, number);
}

void protobuf_bytes(GString *message, uint32_t field, const char *bytes, size_t size)
{
    protobuf_varint(message, field << 3 | WIRE_SIZED);
    protobuf_varint(message, size);
    g_string_append_len(message, bytes, (gssize)size);
}

void protobuf_nest(GString *message, uint32_t field, const GString *inner)
{
    protobuf_bytes(message, field, inner->str, inner->len);
}
