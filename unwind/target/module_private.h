/* A module, as unwind/ and runtime/ see it. Only `rules`, `runtime_state` and `use` change after it
 * is made. */
#pragma once

#include "proc/maps.h"
#include "unwind/elf/elf_file.h"
#include "unwind/target/module.h"
#include "unwind/target/process_memory.h"
#include "unwind/target/remote_file.h"
#include "unwind/target/runtime_type.h"
#include "unwind/target/target_file.h"

#include <stdatomic.h>

typedef struct Rules Rules;

/* What decides when a module is evicted. It belongs to the cache's thread. */
typedef struct {
    char *file_key;  /* NULL for JIT code */
    unsigned spaces; /* that map it */
    uint64_t idle_since_ns;
    uint64_t next_check_ns; /* for `is_deleted` */
    bool is_deleted;
} ModuleUse;

struct CodeModule {
    atomic_uint references;
    uint64_t serial; /* unlike its address, no later module of the cache gets it */
    ModuleUse use;
    char *name;
    char *path;
    char *build_id;
    char *root;           /* of the first process seen to map it; see target_file.h */
    HeldRoot *held_root;  /* keeps `root` good; may be NULL */
    int glibc_release;    /* see glibc.h */
    uint64_t errno_slot;  /* likewise */
    bool is_from_memory;  /* its file was out of reach, so it has only what is loaded */
    bool is_remote;       /* see remote_file.h */
    bool maps_its_file;   /* and not a copy, so it keeps the file's blocks and its mount busy */
    bool is_jit_compiler; /* where it has no unwind rules, it keeps frame pointers, as generated code does */
    bool is_interpreter;  /* and nothing else, unlike a program that has one linked in: views may hide its
                             frames */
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
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeModule, module_free)

/* A module where one process has it. */
typedef struct {
    CodeModule *module;
    uint64_t bias;   /* the process's address minus the module's */
    bool unsettled;  /* no module was found, but that says nothing about what is mapped */
    bool is_awaited; /* it is unsettled because a remote file has yet to arrive */
} LoadedModule;

/* A module that has no name yet, and is in no cache. NULL if `fd` is -1 or not ELF. */
CodeModule *module_from_file(Fd fd);

/* None if `module` is NULL, or is not what the mapping holds. */
LoadedModule module_place(CodeModule *module, const Mapping *code, ProcessMemory *memory);

/* The module behind a mapping; none if that is not ELF. `header` is the mapping of the file's
 * start, or NULL. */
LoadedModule module_cache_load(ModuleCache *cache, ProcessMemory *memory, const Mapping *code,
                               const Mapping *header);

/* The same, if the cache has it already. */
LoadedModule module_cache_find(ModuleCache *cache, ProcessMemory *memory, const Mapping *code);

/* What all of a cache's address spaces share. */
Budget *module_cache_patience(ModuleCache *cache);
RemoteFiles *module_cache_remote_files(ModuleCache *cache);

/* A new module for the generated code of a process. */
CodeModule *module_cache_add_jit(ModuleCache *cache, const ProcessMemory *memory, const GArray *maps);

/* Whether the path is among any runtime's `files`. */
bool module_cache_is_code_generator(const ModuleCache *cache, const char *path);

/* Whether any address space maps it. */
static inline bool module_is_mapped(const CodeModule *module)
{
    return module->use.spaces > 0;
}

/* An address space begins and ceases to map the module. */
void module_cache_hold(ModuleCache *cache, CodeModule *module);
void module_cache_release(ModuleCache *cache, CodeModule *module);

/* Whether we keep a deleted file in being. The answer may be a quarter of a second old. */
bool module_pins_deleted_file(CodeModule *module, uint64_t now_ns);

/* False if something else is now mapped there. True if the process has gone, or otherwise cannot tell. */
bool module_is_loaded(LoadedModule loaded, ProcessMemory *memory);

/* False if the file behind one of the module's handles has been overwritten in place. */
bool module_is_intact(const CodeModule *module, const ElfFile *file);
