/* An address space, as the rest of this folder sees it. */
#pragma once

#include "unwind/target/address_space.h"
#include "unwind/target/module_private.h"

/* What is known about one executable mapping. */
typedef struct {
    LoadedModule loaded;
    bool searched;
    bool may_be_copy; /* of the module's code: the mapping is not of its file */
    uint64_t checked_in_walk;
    uint64_t trusted_until_ns; /* without a check */
} Resolution;

/* A module that is kept from eviction for as long as the mapping in which it was found is there. */
typedef struct {
    CodeModule *module;
    Mapping code; /* without its path */
} MappedModule;

struct AddressSpace {
    ModuleCache *cache;
    ProcessMemory memory;
    char *maps_text;
    GArray *maps;
    Resolution *resolutions; /* parallel to `maps` */
    GArray *modules;         /* MappedModule; they outlast `resolutions` */
    bool has_unmapped;       /* a module, since address_space_take_unmapped */
    CodeModule *jit;
    Interpreter interpreter; /* its module is one of `modules`, or NULL */
    TaskReader task_reader;  /* likewise */
    bool is_reader_in_use;   /* so it must not be closed, whatever the maps say */
    bool is_task_reader_in_use;
    GPtrArray *walked_names; /* the FrameNames of the latest walk, or NULL */
    uint64_t walk;
    uint64_t read_in_walk;
    uint64_t read_at_ns;
    uint64_t reads_paid_at_ns;
    bool is_behind;
    unsigned refusals_made_up; /* of the guard's */
    Mapping awaited; /* a remote file that a walk lacked, without its path; its inode is 0 if none */
    bool lacks_runtime_waits;
    bool is_guessing; /* so a bad address does not suggest that the maps are old */

    /* See replay.h. */
    bool is_replay;
    Mapping starters[2]; /* the first code that an exec maps: the program's and its loader's */
    size_t starter_count;
};

static inline const Mapping *address_space_mapping(const AddressSpace *space, ptrdiff_t index)
{
    return &g_array_index(space->maps, Mapping, index);
}

/* False if it keeps the maps that it has. Otherwise every Mapping pointer is stale. */
bool address_space_read_maps(AddressSpace *space);

/* Holds the module for as long as `code` is mapped, and opens its runtime's readers. */
void address_space_add_module(AddressSpace *space, LoadedModule loaded, const Mapping *code);

/* Call it when `maps` has changed. */
void address_space_forget_resolutions(AddressSpace *space);

/* Until the next call, each module is checked against the process's memory only once. */
void address_space_begin_walk(AddressSpace *space);

/* Whether the module with this bias and entry point is the program or its loader. */
bool address_space_was_started_in(const AddressSpace *space, uint64_t bias, uint64_t entry);

/* No module unless the address is executable. */
ModuleAddress address_space_locate_code(AddressSpace *space, uint64_t address);

/* The same by what is already known, for an address that may well be no code at all. */
ModuleAddress address_space_probe_code(AddressSpace *space, uint64_t address);

/* For an address that address_space_locate_code has just found no module for: whether nothing can run there,
 * as opposed to our not knowing what does. */
bool address_space_lacks_code(AddressSpace *space, uint64_t address);

/* The mapping of the start of the file that `code` is part of, or NULL. */
const Mapping *address_space_header_of(const AddressSpace *space, const Mapping *code);

/* module_cache_load for a replay. */
LoadedModule address_space_replay_load(AddressSpace *space, const Mapping *code);
