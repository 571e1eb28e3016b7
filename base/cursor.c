#include "base/cursor.h"

Cursor cursor_over(const void *bytes, size_t size)
{
    return (Cursor){.next = bytes, .left = size};
}

const uint8_t *cursor_take(Cursor *cursor, size_t size)
{
    if (cursor->failed || size > cursor->left) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *taken = cursor->next;
    if (size > 0)
        cursor->next += size;
    cursor->left -= size;
    return taken;
}

static uint64_t little_endian(Cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; bytes && i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

uint8_t cursor_u8(Cursor *cursor)
{
    return (uint8_t)little_endian(cursor, 1);
}

uint16_t cursor_u16(Cursor *cursor)
{
    return (uint16_t)little_endian(cursor, 2);
}

uint32_t cursor_u32(Cursor *cursor)
{
    return (uint32_t)little_endian(cursor, 4);
}

uint64_t cursor_u64(Cursor *cursor)
{
    return little_endian(cursor, 8);
}

uint64_t cursor_varint(Cursor *cursor)
{
    uint64_t value = 0;
    for (size_t i = 0, shift = 0; i < cursor->left && shift < 64; i++, shift += 7) {
        uint8_t byte = cursor->next[i];
        if (shift == 63 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return cursor_take(cursor, i + 1) ? value : 0;
    }
    cursor->failed = true;
    cursor->left = 0;
    return 0;
}
