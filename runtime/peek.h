/* The reads that every runtime's reader makes of a process. Any address may be wrong. */
#pragma once

#include "unwind/target/address_space.h"

/* Whether a structure could lie there. */
bool peek_is_pointer(uint64_t address);

/* False unless all of it can be read. */
bool peek_exactly(AddressSpace *space, uint64_t address, void *bytes, size_t size);

/* An unsigned integer of up to 8 bytes, or 0 if it cannot be read. */
uint64_t peek_number(AddressSpace *space, uint64_t address, size_t size);
uint64_t peek_word(AddressSpace *space, uint64_t address);

/* The start of a structure, with zeros for what cannot be read. Returns how many bytes could. */
size_t peek_structure(AddressSpace *space, uint64_t address, void *bytes, size_t size);

/* NULL unless all of it can be read. The caller bounds `size`. */
GBytes *peek_block(AddressSpace *space, uint64_t address, size_t size);

/* An unsigned integer of up to 8 bytes in a copy, or 0 if it lies beyond the copy's end. */
uint64_t peek_field(const void *copy, size_t copy_size, size_t offset, size_t size);
