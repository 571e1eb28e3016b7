/* Reads PHP's structures out of a process. Any address may be wrong. */
#pragma once

#include "runtime/php/layout.h"
#include "unwind/target/address_space.h"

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
size_t php_read_record(const PhpProcess *process, uint64_t address, PhpRecord *record);

/* 0 if it cannot be read. */
uint64_t php_read_word(const PhpProcess *process, uint64_t address);

/* An unsigned integer of `size` bytes. */
uint64_t php_field(const PhpRecord *record, size_t offset, size_t size);
