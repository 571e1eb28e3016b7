/* Names kernel addresses. A snapshot: modules loaded later are unknown. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Kallsyms Kallsyms;

typedef struct {
    const char *function;
    const char *module; /* "ext4", or NULL in the kernel proper */
} KernelSymbol;

/* Fails if the kernel hides its addresses from this user. */
Kallsyms *kallsyms_load(const char *path, GError **error);
void kallsyms_free(Kallsyms *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kallsyms, kallsyms_free)

/* False if no function holds the address. The names live as long as the table. */
bool kallsyms_find(const Kallsyms *table, uint64_t address, KernelSymbol *symbol);

#define KERNEL_UNNAMED "[kernel]"

/* Names each address of a perf call chain, innermost first. */
void kallsyms_name_chain(const Kallsyms *table, const uint64_t *addresses, size_t count,
                         KernelSymbol *symbols);
