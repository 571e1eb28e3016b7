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

Cursor cursor_over(const void *bytes, size_t size);

/* The next `size` bytes, or NULL if fewer are left. */
const uint8_t *cursor_take(Cursor *cursor, size_t size);

uint8_t cursor_u8(Cursor *cursor);
uint16_t cursor_u16(Cursor *cursor);
uint32_t cursor_u32(Cursor *cursor);
uint64_t cursor_u64(Cursor *cursor);

/* Unsigned LEB128. One that overflows 64 bits fails. */
uint64_t cursor_varint(Cursor *cursor);
