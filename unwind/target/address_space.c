#include "base/clock.h"
#include "unwind/target/address_space_private.h"

#include "proc/process.h"

#include <errno.h>
#include <string.h>

enum {
    /* Reading the maps takes the target's mmap lock, so it gets a twentieth of the time, after a burst. */
    REREAD_COST_FACTOR = 20,
    REREAD_BURST_MS = 200,
    /* How long the maps are trusted where nothing shows that they changed. */
    FILE_NAME_TRUST_MS = 50,
};

static bool is_still_mapped(const AddressSpace *space, const Mapping *code)
{
    const Mapping *now = maps_find(space->maps, code->start);
    return now && mapping_same_file(now, code);
}

static void open_interpreter(AddressSpace *space, LoadedModule loaded)
{
    const InterpreterType *type = loaded.module->runtime ? loaded.module->runtime->interpreter : NULL;
    if (type && !space->interpreter.module && !space->is_replay)
        space->interpreter =
            (Interpreter){.module = loaded.module,
                          .type = type,
                          .reader = type->open(loaded.module->runtime_state, space, loaded.bias)};
}

static void open_task_reader(AddressSpace *space, LoadedModule loaded)
{
    const TaskReaderType *type = loaded.module->runtime ? loaded.module->runtime->tasks : NULL;
    if (type && !space->task_reader.module && !space->is_replay)
        space->task_reader =
            (TaskReader){.module = loaded.module,
                         .type = type,
                         .reader = type->open(loaded.module->runtime_state, space, loaded.bias)};
}

const TaskReader *address_space_task_reader(const AddressSpace *space)
{
    return space->task_reader.module ? &space->task_reader : NULL;
}

void address_space_keep_task_reader(AddressSpace *space, bool is_kept)
{
    space->is_task_reader_in_use = is_kept;
}

/* Its reader is at work further up the stack, so it is released only later. */
static bool is_in_use(const AddressSpace *space, const CodeModule *module)
{
    return (space->is_reader_in_use && module == space->interpreter.module) ||
           (space->is_task_reader_in_use && module == space->task_reader.module);
}

static void release_module(AddressSpace *space, CodeModule *module)
{
    if (space->task_reader.type && module == space->task_reader.module) {
        space->task_reader.type->close(space->task_reader.reader);
        space->task_reader = (TaskReader){0};
    }
    if (space->interpreter.type && module == space->interpreter.module) {
        space->interpreter.type->close(space->interpreter.reader);
        space->interpreter = (Interpreter){0};
    }
    module_cache_release(space->cache, module);
}

const Interpreter *address_space_interpreter(const AddressSpace *space)
{
    return space->interpreter.module ? &space->interpreter : NULL;
}

void address_space_forget_resolutions(AddressSpace *space)
{
    g_free(space->resolutions);
    space->resolutions = g_new0(Resolution, space->maps->len);
    for (guint i = space->modules->len; i-- > 0;) {
        const MappedModule *mapped = &g_array_index(space->modules, MappedModule, i);
        if (is_still_mapped(space, &mapped->code) || is_in_use(space, mapped->module))
            continue;
        release_module(space, mapped->module);
        g_array_remove_index_fast(space->modules, i);
        space->has_unmapped = true;
    }
}

static void hold_module(AddressSpace *space, CodeModule *module, const Mapping *code)
{
    for (guint i = 0; i < space->modules->len; i++) {
        MappedModule *mapped = &g_array_index(space->modules, MappedModule, i);
        if (mapped->code.start != code->start)
            continue;
        if (mapped->module == module) {
            mapped->code = (Mapping){.start = code->start, .device = code->device, .inode = code->inode};
            return;
        }
        /* The file was overwritten in place. */
        if (is_in_use(space, mapped->module)) {
            mapped->code = (Mapping){0}; /* for address_space_forget_resolutions to release */
            break;
        }
        release_module(space, mapped->module);
        g_array_remove_index_fast(space->modules, i);
        break;
    }
    module_cache_hold(space->cache, module);
    MappedModule mapped = {module, {.start = code->start, .device = code->device, .inode = code->inode}};
    g_array_append_val(space->modules, mapped);
}

void address_space_add_module(AddressSpace *space, LoadedModule loaded, const Mapping *code)
{
    hold_module(space, loaded.module, code);
    open_interpreter(space, loaded);
    open_task_reader(space, loaded);
}

static void list_remote_maps(AddressSpace *space)
{
    ProcessMemory *memory = &space->memory;
    g_clear_pointer(&memory->remote_maps, g_array_unref);
    for (guint i = 0; i < space->maps->len; i++) {
        const Mapping *mapping = &g_array_index(space->maps, Mapping, i);
        if (!remote_files_include(module_cache_remote_files(space->cache), memory->tid, mapping))
            continue;
        memory->remote_maps = memory->remote_maps ?: g_array_new(false, false, sizeof(Mapping));
        g_array_append_vals(memory->remote_maps, mapping, 1);
    }
}

static void set_maps(AddressSpace *space, char *text)
{
    g_free(space->maps_text);
    g_clear_pointer(&space->maps, g_array_unref);
    space->maps_text = text;
    space->maps = maps_parse(text);
    list_remote_maps(space);
    address_space_forget_resolutions(space);
}

bool address_space_read_maps(AddressSpace *space)
{
    uint64_t start_ns = clock_now_ns();
    if (space->is_replay || space->is_guessing || space->read_in_walk == space->walk)
        return false;
    space->is_behind = space->reads_paid_at_ns > start_ns + REREAD_BURST_MS * NS_PER_MS;
    if (space->is_behind)
        return false;
    space->read_in_walk = space->walk;

    ProcessMemory *memory = &space->memory;
    uint64_t cpu_start_ns = clock_thread_cpu_ns();
    g_autofree char *text = NULL;
    for (pid_t tried = 0; tried != memory->tid;) {
        tried = memory->tid;
        g_free(text);
        unsigned refusals = memory->guard.refusals;
        text = mm_guard_read_maps(&memory->guard, memory->pid, tried);
        space->is_behind = memory->guard.refusals != refusals;
        if (space->is_behind || !process_memory_is_current(memory))
            return false;
    }
    if (!text || !*text)
        return false;
    set_maps(space, g_steal_pointer(&text));
    space->read_at_ns = start_ns;
    space->reads_paid_at_ns =
        MAX(space->reads_paid_at_ns, start_ns) + (clock_thread_cpu_ns() - cpu_start_ns) * REREAD_COST_FACTOR;
    return true;
}

static AddressSpace *open_space(ModuleCache *cache, pid_t pid, pid_t tid, bool may_hang)
{
    AddressSpace *space = g_new0(AddressSpace, 1);
    space->cache = cache;
    space->modules = g_array_new(false, false, sizeof(MappedModule));
    set_maps(space, NULL);
    if (!process_memory_open(&space->memory, pid, tid)) {
        int cause = errno;
        address_space_free(space);
        errno = cause;
        return NULL;
    }
    space->memory.guard = (MmGuard){.patience = module_cache_patience(cache), .is_on_trial = may_hang};
    /* Recent kernels print the maps without the lock, so the trial is of the memory. */
    if (may_hang)
        process_memory_is_current(&space->memory);
    address_space_begin_walk(space);
    address_space_read_maps(space);
    return space;
}

AddressSpace *address_space_open(ModuleCache *cache, pid_t pid, pid_t tid)
{
    return open_space(cache, pid, tid, true);
}

AddressSpace *address_space_open_newborn(ModuleCache *cache, pid_t pid, pid_t tid)
{
    return open_space(cache, pid, tid, false);
}

void address_space_free(AddressSpace *space)
{
    if (!space)
        return;
    process_memory_clear(&space->memory);
    for (guint i = 0; i < space->modules->len; i++)
        release_module(space, g_array_index(space->modules, MappedModule, i).module);
    if (space->jit)
        module_cache_release(space->cache, space->jit);
    g_clear_pointer(&space->walked_names, g_ptr_array_unref);
    g_array_unref(space->modules);
    g_array_unref(space->maps);
    g_free(space->maps_text);
    g_free(space->resolutions);
    g_free(space);
}

bool address_space_is_current(AddressSpace *space, uint64_t stack_start)
{
    return process_memory_is_current_at(&space->memory, stack_start);
}

bool address_space_is_behind(const AddressSpace *space)
{
    return space->is_behind;
}

uint64_t address_space_maps_read_ns(const AddressSpace *space)
{
    return space->read_at_ns;
}

bool address_space_was_held_up(const AddressSpace *space)
{
    return space->awaited.inode || space->memory.guard.refusals != space->refusals_made_up;
}

bool address_space_catch_up(AddressSpace *space)
{
    if (mm_guard_is_stuck(&space->memory.guard) ||
        (space->awaited.inode &&
         remote_files_is_fetching(module_cache_remote_files(space->cache), &space->awaited)))
        return false;
    space->awaited.inode = 0;
    space->refusals_made_up = space->memory.guard.refusals;
    address_space_begin_walk(space);
    if (space->is_behind)
        address_space_read_maps(space);
    return !space->is_behind;
}

void address_space_review(AddressSpace *space)
{
    uint64_t now_ns = clock_now_ns();
    for (guint i = 0; i < space->modules->len; i++) {
        if (module_pins_deleted_file(g_array_index(space->modules, MappedModule, i).module, now_ns)) {
            address_space_begin_walk(space);
            address_space_read_maps(space);
            return;
        }
    }
}

bool address_space_take_unmapped(AddressSpace *space)
{
    bool has_unmapped = space->has_unmapped;
    space->has_unmapped = false;
    return has_unmapped;
}

void address_space_release_descriptors(AddressSpace *space)
{
    process_memory_release(&space->memory);
}

static bool is_device_at(const AddressSpace *space, uint64_t address)
{
    const Mapping *mapping = maps_find(space->maps, address);
    return mapping && mapping_is_device(mapping);
}

size_t address_space_read(AddressSpace *space, uint64_t address, void *bytes, size_t size)
{
    /* /proc/PID/mem reaches into those too, through the driver's vm_ops->access. */
    if (is_device_at(space, address) || is_device_at(space, address + size - 1))
        return 0;
    return process_memory_read(&space->memory, address, bytes, size);
}

MmGuard *address_space_guard(AddressSpace *space)
{
    return &space->memory.guard;
}

bool address_space_lacks_page(AddressSpace *space, uint64_t address)
{
    return process_memory_lacks_page(&space->memory, address);
}

void address_space_begin_walk(AddressSpace *space)
{
    space->walk++;
}

bool address_space_was_started_in(const AddressSpace *space, uint64_t bias, uint64_t entry)
{
    for (size_t i = 0; i < space->starter_count; i++)
        if (bias + entry >= space->starters[i].start && bias + entry < space->starters[i].end)
            return true;
    return bias + entry == process_memory_auxv(&space->memory, AT_ENTRY) ||
           bias == process_memory_auxv(&space->memory, AT_BASE);
}

static const Mapping *find_mapping(AddressSpace *space, uint64_t address)
{
    const Mapping *mapping = maps_find(space->maps, address);
    return mapping || !address_space_read_maps(space) ? mapping : maps_find(space->maps, address);
}

size_t address_space_stack_size(AddressSpace *space, uint64_t sp)
{
    address_space_begin_walk(space);
    const Mapping *mapping = find_mapping(space, sp);
    return mapping ? mapping->end - sp : 0;
}

const char *address_space_file_at(AddressSpace *space, uint64_t address)
{
    address_space_begin_walk(space);
    if (clock_now_ns() - space->read_at_ns > FILE_NAME_TRUST_MS * NS_PER_MS)
        address_space_read_maps(space);
    const Mapping *mapping = find_mapping(space, address);
    return mapping && mapping->inode != 0 ? mapping->path : NULL;
}

static uint64_t start_of_file(const AddressSpace *space, const char *path, uint64_t inode)
{
    for (guint i = 0; i < space->maps->len; i++) {
        const Mapping *mapping = address_space_mapping(space, i);
        if (mapping->inode == inode && mapping->offset == 0 && strcmp(mapping->path, path) == 0)
            return mapping->start;
    }
    return 0;
}

uint64_t address_space_find_file(AddressSpace *space, const char *path, uint64_t inode)
{
    address_space_begin_walk(space);
    uint64_t start = start_of_file(space, path, inode);
    bool looks_again =
        !start && clock_now_ns() - space->read_at_ns > NS_PER_S && address_space_read_maps(space);
    return looks_again ? start_of_file(space, path, inode) : start;
}
