/* Reads PHP's structures out of a process. Any address may be wrong. */
#pragma once

#include "runtime/peek.h"
#include "runtime/php/layout.h"

typedef struct {
    AddressSpace *space;
    const PhpLayout *layout;
    uint64_t globals; /* executor_globals, in the process */
} PhpProcess;

/* The start of a structure. What could not be read, or lies beyond it, counts as zeros. */
typedef struct {
    uint8_t bytes[256];
} PhpRecord;

/* Returns how many bytes there were. */
static inline size_t php_read_record(const PhpProcess *process, uint64_t address, PhpRecord *record)
{
    return peek_structure(process->space, address, record, sizeof *record);
}

static inline uint64_t php_field(const PhpRecord *record, size_t offset, size_t size)
{
    return peek_field(record, sizeof *record, offset, size);
}
