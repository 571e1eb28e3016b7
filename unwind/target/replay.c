#include "unwind/target/replay.h"

#include "unwind/target/address_space_private.h"

AddressSpace *address_space_replay_exec(ModuleCache *cache, pid_t pid)
{
    AddressSpace *space = g_new(AddressSpace, 1);
    *space = (AddressSpace){
        .cache = cache,
        .memory = {.pid = pid, .tid = pid, .fd = -1, .gone = true},
        .maps = g_array_new(false, false, sizeof(Mapping)),
        .modules = g_array_new(false, false, sizeof(MappedModule)),
        .is_replay = true,
    };
    return space;
}

void address_space_replay_catch_up(AddressSpace *space, pid_t tid)
{
    g_autoptr(AddressSpace) live = address_space_open(space->cache, space->memory.pid, tid);
    g_array_set_size(space->maps, 0);
    for (guint i = 0; live && i < live->maps->len; i++) {
        Mapping mapping = g_array_index(live->maps, Mapping, i);
        if (!mapping.executable)
            continue;
        mapping.path = g_intern_string(mapping.path);
        g_array_append_val(space->maps, mapping);
    }
    space->memory.tid = tid;
    space->memory.auxv = live ? live->memory.auxv : (Auxv){0};
    space->starter_count = G_N_ELEMENTS(space->starters);
    address_space_forget_resolutions(space);
}

AddressSpace *address_space_replay_from_now(ModuleCache *cache, pid_t pid, pid_t tid)
{
    AddressSpace *space = address_space_replay_exec(cache, pid);
    address_space_replay_catch_up(space, tid);
    return space;
}

AddressSpace *address_space_replay_fork(const AddressSpace *parent, pid_t pid)
{
    AddressSpace *space = g_memdup2(parent, sizeof *parent);
    space->memory.pid = space->memory.tid = pid;
    space->maps = g_array_copy(parent->maps);
    space->resolutions = g_memdup2(parent->resolutions, parent->maps->len * sizeof(Resolution));
    space->modules = g_array_copy(parent->modules);
    for (guint i = 0; i < space->modules->len; i++)
        module_cache_hold(space->cache, g_array_index(space->modules, MappedModule, i).module);
    space->jit = NULL;
    return space;
}

void address_space_replay_mapping(AddressSpace *space, const Mapping *code)
{
    if (code->inode && space->starter_count < G_N_ELEMENTS(space->starters))
        space->starters[space->starter_count++] = *code;
    maps_overlay(space->maps, code);
    address_space_forget_resolutions(space);
}

/* While the process has the file mapped, its memory can vouch for the file or stand in for it. */
static LoadedModule load_from_living(AddressSpace *space, const Mapping *code)
{
    g_autoptr(AddressSpace) live = address_space_open(space->cache, space->memory.pid, space->memory.tid);
    const Mapping *now = live ? maps_find(live->maps, code->start) : NULL;
    if (!now || !g_str_equal(now->path, code->path) || now->start - now->offset != code->start - code->offset)
        return (LoadedModule){0};
    return module_cache_load(space->cache, &live->memory, code, address_space_header_of(live, now));
}

LoadedModule address_space_replay_load(AddressSpace *space, const Mapping *code)
{
    LoadedModule loaded = module_cache_find(space->cache, &space->memory, code);
    if (!loaded.module)
        loaded = load_from_living(space, code);
    if (!loaded.module && !loaded.is_awaited)
        loaded = module_cache_load(space->cache, &space->memory, code, NULL);
    loaded.unsettled = loaded.is_awaited;
    return loaded;
}
