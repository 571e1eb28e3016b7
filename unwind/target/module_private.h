/* A module, as unwind/ and runtime/ see it. Only `rules` and `runtime_state` change after it is made. */
#pragma once

#include "proc/maps.h"
#include "unwind/elf/elf_file.h"
#include "unwind/target/module.h"
#include "unwind/target/process_memory.h"
#include "unwind/target/runtime_type.h"

typedef struct Rules Rules;

struct CodeModule {
    char *name;
    char *path;
    char *build_id;
    char *root;           /* of the first process seen to map it; see target_file.h */
    int glibc_release;    /* see glibc.h */
    bool is_from_memory;  /* its file was out of reach, so it has only what is loaded */
    bool is_jit_compiler; /* where it has no unwind rules, it keeps frame pointers, as generated code does */
    const RuntimeType *runtime; /* or NULL */
    void *runtime_state;

    /* libelf is not thread-safe, so each thread has its own handle. NULL for JIT code. */
    ElfFile *walk_file;
    ElfFile *name_file;
    Rules *rules; /* the walking thread's, from rules_of */
    void (*free_rules)(Rules *rules);

    /* Read-only bytes that tell this build from another: its build id, or else its first page. */
    GBytes *fingerprint;
    uint64_t fingerprint_address;
};

/* Offers a new module to each runtime. The arguments are those of RuntimeType's `attach`. */
void module_attach_runtime(CodeModule *module, const RuntimeType *const *runtimes, pid_t tid,
                           const GArray *maps);
void module_free(CodeModule *module);

/* A module where one process has it. */
typedef struct {
    CodeModule *module;
    uint64_t bias;  /* the process's address minus the module's */
    bool unsettled; /* no module was found, but that says nothing about what is mapped */
} LoadedModule;

/* The module behind a mapping; none if that is not ELF. `header` is the mapping of the file's
 * start, or NULL. */
LoadedModule module_cache_load(ModuleCache *cache, ProcessMemory *memory, const Mapping *code,
                               const Mapping *header);

/* The same, if the cache has it already. */
LoadedModule module_cache_find(ModuleCache *cache, ProcessMemory *memory, const Mapping *code);

/* A new module for the generated code of a process. */
CodeModule *module_cache_add_jit(ModuleCache *cache, const ProcessMemory *memory, const GArray *maps);

/* False if something else is now mapped there. True if the process has gone and cannot tell. */
bool module_is_loaded(LoadedModule loaded, ProcessMemory *memory);

/* False if the file behind one of the module's handles has been overwritten in place. */
bool module_is_intact(const CodeModule *module, const ElfFile *file);
