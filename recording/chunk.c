#include "recording/chunk.h"

#include "base/cursor.h"

#include <lz4.h>
#include <zlib.h>

static void put_u32(uint8_t *bytes, uint32_t value)
{
    for (size_t i = 0; i < sizeof value; i++)
        bytes[i] = (uint8_t)(value >> (8 * i));
}

/* The header has a checksum of its own, so that a damaged size does not pass for a cut file. Seeding it with
 * the chunk's number also catches a chunk that is missing or out of order. */
static uint32_t header_checksum(const uint8_t *header, uint32_t number)
{
    return crc32(number, header, CHUNK_HEADER_SIZE - sizeof(uint32_t));
}

void chunk_append_file_header(GByteArray *file)
{
    uint8_t header[FORMAT_HEADER_SIZE] = FORMAT_MAGIC;
    put_u32(header + FORMAT_MAGIC_SIZE, FORMAT_VERSION);
    g_byte_array_append(file, header, sizeof header);
}

void chunk_append(GByteArray *file, uint32_t number, const uint8_t *records, size_t size)
{
    size_t start = file->len;
    int room = LZ4_compressBound((int)size);
    g_byte_array_set_size(file, start + CHUNK_HEADER_SIZE + room);
    uint8_t *header = file->data + start;
    uint8_t *packed = header + CHUNK_HEADER_SIZE;

    int packed_size = LZ4_compress_default((const char *)records, (char *)packed, (int)size, room);
    put_u32(header, packed_size);
    put_u32(header + 4, size);
    put_u32(header + 8, crc32(0, packed, packed_size));
    put_u32(header + 12, header_checksum(header, number));
    g_byte_array_set_size(file, start + CHUNK_HEADER_SIZE + packed_size);
}

const char *chunk_parse_header(const uint8_t bytes[CHUNK_HEADER_SIZE], uint32_t number, ChunkHeader *header)
{
    Cursor cursor = cursor_over(bytes, CHUNK_HEADER_SIZE);
    header->packed_size = cursor_u32(&cursor);
    header->size = cursor_u32(&cursor);
    header->checksum = cursor_u32(&cursor);
    if (cursor_u32(&cursor) != header_checksum(bytes, number))
        return "a chunk's header fails its checksum";
    if (header->packed_size > CHUNK_MAX_SIZE || header->size > CHUNK_MAX_SIZE)
        return "a chunk is past the limit of 1 MiB";
    return NULL;
}

const char *chunk_unpack(const ChunkHeader *header, const uint8_t *packed, uint8_t *records)
{
    if (crc32(0, packed, header->packed_size) != header->checksum)
        return "a chunk fails its checksum";
    int size = (int)header->size;
    if (LZ4_decompress_safe((const char *)packed, (char *)records, (int)header->packed_size, size) != size)
        return "a chunk does not decompress";
    return NULL;
}
