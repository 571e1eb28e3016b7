/* Questions about DWARF's entries that libdw leaves to its caller. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    /* Bounds every descent, since corrupt entries can nest or refer to each other without end. */
    DIE_MAX_DEPTH = 256
};

/* These two also look in the entry's declaration or abstract origin. */
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

bool die_holds(Dwarf_Die *die, uint64_t address);

/* The entry that an inlined call or a definition refers to, in the end. */
Dwarf_Die die_declaration(Dwarf_Die die);

/* Visits every entry of a unit, in its .dwo file if it has one. */
void die_visit_unit(Dwarf_Die *unit, void (*visit)(Dwarf_Die *die, void *context), void *context);

/* With its namespaces and classes, or NULL. The caller frees. */
char *die_function_name(Dwarf_Die *function);
