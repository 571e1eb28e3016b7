/* A module is one ELF file, the vDSO, or one process's JIT code. It is loaded once, however many processes
 * map it, and lives as long as its cache. One thread may walk stacks while another names the frames. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct CodeModule CodeModule;
typedef struct ModuleCache ModuleCache;
typedef struct RuntimeType RuntimeType;

/* A place that is the same in every process. */
typedef struct {
    CodeModule *module; /* NULL if nothing is mapped there */
    uint64_t address;   /* in the module's ELF address space; for JIT code or no module, the process's */
} ModuleAddress;

/* `runtimes` ends with NULL. */
ModuleCache *module_cache_new(const RuntimeType *const *runtimes);
void module_cache_free(ModuleCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleCache, module_cache_free)

const char *module_name(const CodeModule *module);
const char *module_path(const CodeModule *module);
/* In hexadecimal, or empty. */
const char *module_build_id(const CodeModule *module);
