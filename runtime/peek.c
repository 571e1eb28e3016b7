#include "runtime/peek.h"

#include <string.h>

enum {
    LOWEST_ADDRESS = 4096
};

bool peek_is_pointer(uint64_t address)
{
    return address >= LOWEST_ADDRESS && address >> 56 == 0 && address % sizeof(uint64_t) == 0;
}

bool peek_exactly(AddressSpace *space, uint64_t address, void *bytes, size_t size)
{
    return size == 0 || (address != 0 && address_space_read(space, address, bytes, size) == size);
}

uint64_t peek_number(AddressSpace *space, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return size <= sizeof number && peek_exactly(space, address, &number, size) ? number : 0;
}

uint64_t peek_word(AddressSpace *space, uint64_t address)
{
    return peek_number(space, address, sizeof(uint64_t));
}

size_t peek_structure(AddressSpace *space, uint64_t address, void *bytes, size_t size)
{
    memset(bytes, 0, size);
    return peek_is_pointer(address) ? address_space_read(space, address, bytes, size) : 0;
}

GBytes *peek_block(AddressSpace *space, uint64_t address, size_t size)
{
    g_autofree void *bytes = g_malloc(size);
    return peek_exactly(space, address, bytes, size) ? g_bytes_new_take(g_steal_pointer(&bytes), size) : NULL;
}

uint64_t peek_field(const void *copy, size_t copy_size, size_t offset, size_t size)
{
    uint64_t number = 0;
    if (size <= sizeof number && offset < copy_size && size <= copy_size - offset)
        memcpy(&number, (const uint8_t *)copy + offset, size);
    return number;
}
