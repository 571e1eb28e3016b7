/* Reads untrusted little-endian bytes. A read past the end yields zero and sets `failed`, which stays set, so
 * a parser can read a whole record and check once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *next;
    size_t left;
    bool failed;
} Cursor;

static inline Cursor cursor_over(const void *bytes, size_t size)
{
    return (Cursor){.next = bytes, .left = size};
}

/* The next `size` bytes, or NULL if fewer are left. */
static inline const uint8_t *cursor_take(Cursor *cursor, size_t size)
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

uint8_t cursor_u8(Cursor *cursor);
uint16_t cursor_u16(Cursor *cursor);
uint32_t cursor_u32(Cursor *cursor);
uint64_t cursor_u64(Cursor *cursor);

/* Unsigned LEB128. One that overflows 64 bits fails. Inline, as each sample of a recording has a dozen. */
static inline uint64_t cursor_varint(Cursor *cursor)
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
