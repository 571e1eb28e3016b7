#include "runtime/python/line_table.h"

enum {
    NO_LINE_STEP = -128,
    /* Kinds of entry, from 3.11. */
    SAME_LINE = 10, /* the next two add 1 and 2 */
    NO_COLUMNS = 13,
    LONG_FORM = 14,
    NO_LOCATION = 15,
    ENTRY_START = 0x80, /* no other byte of an entry has this bit */
};

/* To 3.9: pairs of steps, for the offset and the line. */
static int64_t line_in_steps(Cursor table, int64_t line, uint32_t offset)
{
    for (uint64_t start = 0; table.left >= 2; line += (int8_t)cursor_u8(&table)) {
        start += cursor_u8(&table);
        if (start > offset)
            break;
    }
    return line;
}

/* 3.10: pairs of a range's length and its line's step. */
static int64_t line_in_ranges(Cursor table, int64_t line, uint32_t offset)
{
    for (uint64_t end = 0; table.left >= 2;) {
        end += cursor_u8(&table);
        int8_t step = (int8_t)cursor_u8(&table);
        line += step == NO_LINE_STEP ? 0 : step;
        if (end > offset)
            return step == NO_LINE_STEP ? 0 : line;
    }
    return 0;
}

/* Six bits to a byte, lowest first, and the sign in the lowest. */
static int64_t signed_varint(Cursor *table)
{
    int64_t value = 0;
    uint8_t byte = 64;
    for (int shift = 0; byte & 64 && shift < 36; shift += 6) {
        byte = cursor_u8(table);
        value |= (int64_t)(byte & 63) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: an entry has a kind, a number of instructions, and then a line's step or columns. */
static int64_t line_in_locations(Cursor table, int64_t line, uint32_t offset)
{
    for (uint64_t end = 0; table.left > 0;) {
        uint8_t first = cursor_u8(&table);
        if (!(first & ENTRY_START))
            continue;
        int kind = first >> 3 & 15;
        if (kind == NO_COLUMNS || kind == LONG_FORM)
            line += signed_varint(&table);
        else if (kind > SAME_LINE && kind < NO_COLUMNS)
            line += kind - SAME_LINE;
        end += 2 * ((first & 7) + 1);
        if (end > offset)
            return kind == NO_LOCATION || table.failed ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(int minor, Cursor table, uint32_t first_line, uint32_t offset)
{
    int64_t line = minor >= 11   ? line_in_locations(table, first_line, offset)
                   : minor == 10 ? line_in_ranges(table, first_line, offset)
                                 : line_in_steps(table, first_line, offset);
    return line > 0 && line <= INT32_MAX ? line : 0;
}
