/* Names a place inside a static variable by its DWARF type. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdint.h>

/* The variables that have a fixed address: a table from that address to a Dwarf_Die. */
GHashTable *member_path_index(Dwarf *dwarf);

/* What follows the variable's name, such as ".shards[3].lock", or "". It stops at a union, which is what the
 * C library's locks are, and leaves out reserved names. NULL if the type is unknown. The caller frees. */
char *member_path(GHashTable *index, uint64_t variable_address, uint64_t offset);
