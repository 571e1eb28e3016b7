/* Where a Go program keeps what describes its goroutines. Every program, stripped or not, has descriptors for
 * reflection that give the names and offsets of the runtime's own fields, so no table of releases is needed.
 */
#pragma once

#include "unwind/elf/elf_file.h"

#include <string.h>

enum {
    GO_MAX_STRUCT_SIZE = 1024,
    GO_WAIT_REASONS = 64,
    GO_WAIT_REASON_SIZE = 40,
};

/* Offsets are of words unless noted, and lie within their struct's `size`. */
typedef struct {
    struct {
        uint32_t size;
        uint32_t stack_low, stack_high;
        uint32_t sp, pc;
        uint32_t status; /* 32 bits */
        uint32_t id;
        uint32_t wait_reason; /* a byte */
        uint32_t stops;       /* a byte that counts how often it has ceased to run */
        uint32_t created_at, start;
        uint32_t waiting;
    } g;
    struct {
        uint32_t size;
        uint32_t g, element, channel;
    } sudog; /* a goroutine's place in the queue of a channel or a semaphore */
    struct {
        uint32_t size;
        uint32_t self, fd, reader, writer;
    } poll_desc;

    CodeRange variables;                                     /* the list of goroutines is among them */
    char wait_reasons[GO_WAIT_REASONS][GO_WAIT_REASON_SIZE]; /* empty for a number that has none */
} GoLayout;

/* False if anything is missing, or is not of the size expected. */
bool go_layout_read(GoLayout *layout, const ElfFile *file);

/* A word of a struct that has been copied. */
static inline uint64_t go_word(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}
