/* Some servers copy their code onto huge pages, and put those at the address where the file was mapped. */
#pragma once

#include "unwind/target/address_space_private.h"

/* By the maps alone. A loader follows the code of a file with more of that file. */
bool copied_code_is_possible(const AddressSpace *space, const Mapping *code);

/* The module whose code belongs where the mapping is, if the mapping is not of its file. */
LoadedModule copied_code_find_original(AddressSpace *space, const Mapping *code);

/* Whether the page that holds the address has the module's bytes. */
bool copied_code_matches(AddressSpace *space, LoadedModule original, uint64_t address);
