/* The part of an address space that finds the module for an address. address_space.c keeps the maps. */
#include "base/clock.h"
#include "unwind/target/address_space_private.h"
#include "unwind/target/copied_code.h"
#include "unwind/target/glibc.h"

#include <string.h>

enum {
    /* How long the program and the C library, which dlclose leaves alone, are trusted: about one tick's work.
     */
    RESIDENT_TRUST_MS = 2,
    /* How many mappings can lie between a module's code and its data. */
    MODULE_REACH = 6,
};

const Mapping *address_space_header_of(const AddressSpace *space, const Mapping *code)
{
    const Mapping *header = NULL;
    for (ptrdiff_t i = code - address_space_mapping(space, 0); i >= 0; i--) {
        const Mapping *mapping = address_space_mapping(space, i);
        if (!mapping_same_file(mapping, code))
            break;
        if (mapping->offset == 0)
            header = mapping;
    }
    return header;
}

static bool is_anonymous(const Mapping *mapping)
{
    return mapping->inode == 0 && strcmp(mapping->path, "[vdso]") != 0;
}

static Resolution resolve(AddressSpace *space, const Mapping *code)
{
    LoadedModule loaded = {0};
    unsigned refusals = space->memory.guard.refusals;
    if (!space->is_replay && copied_code_is_possible(space, code))
        loaded = copied_code_find_original(space, code);
    bool may_be_copy = loaded.module != NULL;
    if (!may_be_copy && !loaded.unsettled && !is_anonymous(code))
        loaded = space->is_replay ? address_space_replay_load(space, code)
                                  : module_cache_load(space->cache, &space->memory, code,
                                                      address_space_header_of(space, code));
    if (loaded.module)
        address_space_add_module(space, loaded, code);
    else
        loaded.unsettled |= space->memory.guard.refusals != refusals;
    if (loaded.is_awaited)
        space->awaited = (Mapping){.device = code->device, .inode = code->inode};
    return (Resolution){.loaded = loaded, .searched = !loaded.unsettled, .may_be_copy = may_be_copy};
}

static bool is_still_loaded(AddressSpace *space, const Mapping *code, Resolution *resolution)
{
    if (resolution->checked_in_walk == space->walk)
        return true;
    uint64_t now_ns = clock_now_ns();
    if (now_ns < resolution->trusted_until_ns)
        return true;
    if (!module_is_loaded(resolution->loaded, &space->memory))
        return false;
    uint64_t entry = process_memory_auxv(&space->memory, AT_ENTRY);
    if ((code->start <= entry && entry < code->end) || module_is_c_library(resolution->loaded.module))
        resolution->trusted_until_ns = now_ns + RESIDENT_TRUST_MS * NS_PER_MS;
    return true;
}

/* Sets `stale` if finding none may only mean that the maps are out of date. */
static LoadedModule module_of(AddressSpace *space, const Mapping *code, bool *stale)
{
    if (!code->executable)
        return (LoadedModule){0};
    Resolution *resolution = &space->resolutions[code - address_space_mapping(space, 0)];
    if (!resolution->searched) {
        *resolution = resolve(space, code);
        /* The maps may be older than a dlclose. */
        *stale |= !resolution->loaded.module &&
                  (!resolution->searched || (!is_anonymous(code) && space->read_in_walk != space->walk));
    } else if (resolution->loaded.module && !is_still_loaded(space, code, resolution)) {
        *stale = true;
        return (LoadedModule){0};
    }
    resolution->checked_in_walk = space->walk;
    return resolution->loaded;
}

/* Data and .bss are found from the module's code nearby. Code that is not mapped from the module's file
 * counts only where it has the file's bytes. */
static ModuleAddress locate_in_module(AddressSpace *space, const Mapping *mapping, uint64_t address,
                                      bool *stale)
{
    ptrdiff_t index = mapping - address_space_mapping(space, 0);
    for (ptrdiff_t step = 0; step <= 2 * MODULE_REACH; step++) {
        ptrdiff_t near = index + (step % 2 ? -(step + 1) / 2 : step / 2);
        if (near < 0 || near >= space->maps->len)
            continue;
        const Mapping *code = address_space_mapping(space, near);
        bool is_related = mapping->inode == 0 || mapping_same_file(mapping, code) ||
                          (!mapping->executable && copied_code_is_possible(space, code));
        if (!is_related || (code != mapping && mapping->executable && is_anonymous(code)))
            continue;
        LoadedModule loaded = module_of(space, code, stale);
        const Elf64_Phdr *segment =
            loaded.module ? elf_file_segment_at(loaded.module->walk_file, address - loaded.bias) : NULL;
        if (!segment)
            continue;
        bool is_copy = segment->p_flags & PF_X && (code != mapping || space->resolutions[near].may_be_copy);
        if (!is_copy || copied_code_matches(space, loaded, address))
            return (ModuleAddress){loaded.module, address - loaded.bias};
        /* With the process gone, it cannot be called generated code either. */
        *stale |= space->memory.gone || space->memory.was_left_unread;
        break;
    }
    return (ModuleAddress){.address = address};
}

/* A walk that begins in generated code may get nowhere without the runtime that made it. */
static void find_code_generator(AddressSpace *space)
{
    for (guint i = 0; i < space->maps->len && !space->interpreter.module && !space->is_replay; i++) {
        const Mapping *mapping = address_space_mapping(space, i);
        if (mapping->executable && module_cache_is_code_generator(space->cache, mapping->path))
            module_of(space, mapping, &(bool){false});
    }
}

static ModuleAddress locate_as_mapped(AddressSpace *space, uint64_t address, bool only_code, bool *stale)
{
    const Mapping *mapping = maps_find(space->maps, address);
    if (!mapping || (only_code && !mapping->executable)) {
        *stale = true;
        return (ModuleAddress){.address = address};
    }
    ModuleAddress place = locate_in_module(space, mapping, address, stale);
    if (place.module || *stale || !mapping->executable)
        return place;
    if (!space->jit) {
        space->jit = module_cache_add_jit(space->cache, &space->memory, space->maps);
        module_cache_hold(space->cache, space->jit);
        find_code_generator(space);
    }
    return (ModuleAddress){space->jit, address};
}

static ModuleAddress locate(AddressSpace *space, uint64_t address, bool only_code)
{
    bool stale = false;
    ModuleAddress place = locate_as_mapped(space, address, only_code, &stale);
    if (place.module || !stale || !address_space_read_maps(space))
        return place;
    stale = false;
    return locate_as_mapped(space, address, only_code, &stale);
}

ModuleAddress address_space_locate(AddressSpace *space, uint64_t address)
{
    address_space_begin_walk(space);
    return locate(space, address, false);
}

ModuleAddress address_space_locate_code(AddressSpace *space, uint64_t address)
{
    return locate(space, address, true);
}

ModuleAddress address_space_probe_code(AddressSpace *space, uint64_t address)
{
    bool stale = false;
    return locate_as_mapped(space, address, true, &stale);
}

bool address_space_lacks_code(AddressSpace *space, uint64_t address)
{
    const Mapping *mapping = maps_find(space->maps, address);
    /* Since old maps were read, code may have been loaded, or anonymous memory made executable. */
    if (mapping)
        return !mapping->executable && (!space->is_behind || mapping->inode != 0);
    return !space->is_behind || (address_space_read(space, address, &(char){0}, 1) == 0 &&
                                 !space->memory.gone && !space->memory.was_left_unread);
}

bool address_space_runtime_wait(AddressSpace *space, RuntimeWait *wait)
{
    if (space->lacks_runtime_waits)
        return false;
    uint64_t entry = process_memory_auxv(&space->memory, AT_ENTRY);
    ModuleAddress program = address_space_locate(space, entry);
    const RuntimeType *runtime = program.module ? program.module->runtime : NULL;
    space->lacks_runtime_waits = program.module && !(runtime && runtime->find_wait);
    return runtime && runtime->find_wait &&
           runtime->find_wait(program.module->runtime_state, space, entry - program.address, wait);
}
