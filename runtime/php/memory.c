#include "runtime/php/memory.h"

#include <string.h>

enum {
    LOWEST_ADDRESS = 4096
};

static bool is_pointer(uint64_t address)
{
    return address >= LOWEST_ADDRESS && address >> 56 == 0 && address % sizeof(uint64_t) == 0;
}

size_t php_read_record(const PhpProcess *process, uint64_t address, PhpRecord *record)
{
    *record = (PhpRecord){0};
    return is_pointer(address) ? address_space_read(process->space, address, record, sizeof *record) : 0;
}

uint64_t php_read_word(const PhpProcess *process, uint64_t address)
{
    uint64_t word;
    bool is_read =
        is_pointer(address) && address_space_read(process->space, address, &word, sizeof word) == sizeof word;
    return is_read ? word : 0;
}

uint64_t php_field(const PhpRecord *record, size_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset <= sizeof record->bytes - size)
        memcpy(&value, record->bytes + offset, size);
    return value;
}
