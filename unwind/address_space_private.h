/* What the walk needs from an address space. */
#pragma once

#include "unwind/address_space.h"

/* Until the next call, each module is checked against the process's memory only once. */
void address_space_begin_walk(AddressSpace *space);

/* Whether the module with this bias and entry point is the program or its loader. */
bool address_space_was_started_in(const AddressSpace *space, uint64_t bias, uint64_t entry);

/* No module unless the address is executable. */
ModuleAddress address_space_locate_code(AddressSpace *space, uint64_t address);

/* The same by what is already known, for an address that may well be no code at all. */
ModuleAddress address_space_probe_code(AddressSpace *space, uint64_t address);
