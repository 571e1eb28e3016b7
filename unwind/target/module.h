/* A module is one ELF file, the vDSO, or one process's JIT code. It is loaded once, however many processes
 * map it, and lives until its cache evicts it. One thread may walk stacks while another names the frames. */
#pragma once

#include <glib.h>
#include <stdbool.h>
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

/* The longest wait for targets' memory and files that do not answer. It is earned back at a twentieth. */
void module_cache_set_patience(ModuleCache *cache, uint64_t most_ns);

/* Modules loaded from now on keep their files open, for name_server.h. */
void module_cache_keep_descriptors(ModuleCache *cache);

/* Gives up a module that no process maps and nothing refers to, once its file is deleted or it has been idle
 * for long. NULL if there is none. The caller drops what was derived from it, then the last reference. */
CodeModule *module_cache_evict(ModuleCache *cache, uint64_t now_ns);

/* Whoever keeps a module after its address space may have unmapped it holds a reference. Both take NULL. */
CodeModule *module_ref(CodeModule *module);
void module_unref(CodeModule *module);

/* Whether it is an interpreter and nothing else. */
bool module_is_interpreter(const CodeModule *module);

/* See InterpreterType's `label_of`. The module may be NULL. */
const char *module_function_label(const CodeModule *module, const char *function);

const char *module_name(const CodeModule *module);
const char *module_path(const CodeModule *module);
/* In hexadecimal, or empty. */
const char *module_build_id(const CodeModule *module);
