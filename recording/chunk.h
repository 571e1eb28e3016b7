/* The framing of a recording: a file header, then checksummed LZ4 chunks. See docs/format.md. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define FORMAT_MAGIC "WALLPROF"

enum {
    FORMAT_MAGIC_SIZE = sizeof FORMAT_MAGIC - 1,
    FORMAT_HEADER_SIZE = FORMAT_MAGIC_SIZE + sizeof(uint32_t),
    FORMAT_VERSION = 1,
    CHUNK_HEADER_SIZE = 16,
    CHUNK_MAX_SIZE = 1024 * 1024, /* packed or not */
    CHUNK_FULL_SIZE = 256 * 1024, /* far enough below that for one more record of any size */
};

typedef struct {
    uint32_t packed_size;
    uint32_t size;
    uint32_t checksum;
} ChunkHeader;

void chunk_append_file_header(GByteArray *file);

/* Appends `records` as the file's chunk `number`, counted from 0. */
void chunk_append(GByteArray *file, uint32_t number, const uint8_t *records, size_t size);

/* These two return what is wrong with the chunk, or NULL. `records` needs room for `header->size` bytes. */
const char *chunk_parse_header(const uint8_t bytes[CHUNK_HEADER_SIZE], uint32_t number, ChunkHeader *header);
const char *chunk_unpack(const ChunkHeader *header, const uint8_t *packed, uint8_t *records);
