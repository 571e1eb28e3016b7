#include "runtime/v8/strings.h"

/* A string's instance type is a set of flags. These and the offsets are the same in every known version. */
enum {
    SHAPE_MASK = 7,
    SHAPE_FLAT = 0,
    SHAPE_JOINED = 1,
    SHAPE_EXTERNAL = 2,
    SHAPE_SLICED = 3,
    SHAPE_FORWARDED = 5,
    ONE_BYTE = 8,
    UNCACHED = 16, /* an external string that has no room for the address of its text */
};

enum {
    LENGTH_OFFSET = 12,
    FIRST_OFFSET = 16,
    SECOND_OFFSET = 24,
    RESOURCE_TEXT_OFFSET = 8,
    MAX_PIECES = 256, /* of one copy; this also ends a circle */
    MAX_TEXT_UNITS = 4096,
};

typedef struct {
    uint64_t string;
    uint32_t start;
    uint32_t count;
    uint16_t *units;
} StringPiece;

static bool read_string(V8Heap *heap, uint64_t pointer, V8Object *string)
{
    return v8_read_any(heap, pointer, string) && string->type < heap->layout->type.first_nonstring;
}

static bool read_length(V8Heap *heap, uint64_t string, uint32_t *length)
{
    V8Object object;
    if (!read_string(heap, string, &object))
        return false;
    *length = v8_u32(&object, LENGTH_OFFSET);
    return true;
}

static bool copy_text(V8Heap *heap, const V8Object *string, uint64_t text, StringPiece piece)
{
    size_t width = string->type & ONE_BYTE ? 1 : 2, size = width * piece.count;
    if (!text || address_space_read(heap->space, text + width * piece.start, piece.units, size) != size)
        return false;
    for (size_t i = piece.count; width == 1 && i-- > 0;)
        piece.units[i] = ((const uint8_t *)piece.units)[i];
    return true;
}

static bool copy_piece(V8Heap *heap, StringPiece piece, unsigned *pieces_left);

static bool copy_joined(V8Heap *heap, const V8Object *string, StringPiece piece, unsigned *pieces_left)
{
    StringPiece first = piece, second = piece;
    first.string = v8_u64(string, FIRST_OFFSET);
    second.string = v8_u64(string, SECOND_OFFSET);
    uint32_t seam;
    if (!read_length(heap, first.string, &seam))
        return false;
    first.count = piece.start < seam ? MIN(piece.count, seam - piece.start) : 0;
    second.start = MAX(piece.start, seam) - seam;
    second.count -= first.count;
    second.units += first.count;
    return copy_piece(heap, first, pieces_left) && copy_piece(heap, second, pieces_left);
}

static bool copy_piece(V8Heap *heap, StringPiece piece, unsigned *pieces_left)
{
    if (piece.count == 0)
        return true;
    V8Object string;
    if (*pieces_left == 0 || !read_string(heap, piece.string, &string) ||
        (uint64_t)piece.start + piece.count > v8_u32(&string, LENGTH_OFFSET))
        return false;
    --*pieces_left;
    uint64_t first = v8_u64(&string, FIRST_OFFSET), second = v8_u64(&string, SECOND_OFFSET);
    switch (string.type & SHAPE_MASK) {
    case SHAPE_FLAT:
        return copy_text(heap, &string, string.pointer - 1 + FIRST_OFFSET, piece);
    case SHAPE_EXTERNAL:
        return copy_text(
            heap, &string,
            string.type & UNCACHED ? peek_word(heap->space, first + RESOURCE_TEXT_OFFSET) : second, piece);
    case SHAPE_JOINED:
        return copy_joined(heap, &string, piece, pieces_left);
    case SHAPE_SLICED:
        piece.start += (uint32_t)v8_smi(second);
        piece.string = first;
        return copy_piece(heap, piece, pieces_left);
    case SHAPE_FORWARDED:
        piece.string = first;
        return copy_piece(heap, piece, pieces_left);
    default:
        return false;
    }
}

bool v8_string_copy(V8Heap *heap, uint64_t string, uint32_t start, uint32_t count, uint16_t *units)
{
    unsigned pieces_left = MAX_PIECES;
    return copy_piece(heap, (StringPiece){.string = string, .start = start, .count = count, .units = units},
                      &pieces_left);
}

char *v8_string_text(V8Heap *heap, uint64_t string)
{
    uint16_t units[MAX_TEXT_UNITS];
    uint32_t length;
    if (!read_length(heap, string, &length))
        return NULL;
    length = MIN(length, MAX_TEXT_UNITS);
    return v8_string_copy(heap, string, 0, length, units)
               ? g_utf16_to_utf8(units, length, &(glong){0}, NULL, NULL)
               : NULL;
}
