/* Loads each module once, and decides when to let it go. */
#include "base/clock.h"
#include "unwind/cpu/instruction.h"
#include "unwind/target/glibc.h"
#include "unwind/target/module_search.h"
#include "unwind/target/program_name.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    /* A build or a script runs the same programs again and again, so they are kept for a while. */
    MAX_IDLE_MODULES = 32,
    MAX_IDLE_MS = 5000,
    MAX_IDLE_WITH_ROOT_MS = 500,
    DELETION_CHECK_MS = 250,

    PATIENCE_MS = 200,
    PATIENCE_PERCENT = 5,
};

struct ModuleCache {
    const RuntimeType *const *runtimes;
    GHashTable *modules; /* a set, which has a reference to each */
    GQueue idle;         /* those that no address space maps, the longest idle first */
    uint64_t last_serial;
    GHashTable *by_file; /* file_key to the latest CodeModule; the path tells hard links apart */
    TargetRoots *roots;
    Budget patience;
    RemoteFiles *remote_files;
    bool keeps_descriptors;
};

ModuleCache *module_cache_new(const RuntimeType *const *runtimes)
{
    elf_file_set_up();
    decoder_set_up();
    ModuleCache *cache = g_new0(ModuleCache, 1);
    cache->runtimes = runtimes;
    cache->modules = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)module_unref, NULL);
    cache->by_file = g_hash_table_new(g_str_hash, g_str_equal);
    cache->roots = target_roots_new();
    module_cache_set_patience(cache, PATIENCE_MS * NS_PER_MS);
    cache->remote_files = remote_files_new(&cache->patience);
    return cache;
}

void module_cache_free(ModuleCache *cache)
{
    if (!cache)
        return;
    g_hash_table_unref(cache->by_file);
    g_queue_clear(&cache->idle);
    g_hash_table_unref(cache->modules);
    target_roots_free(cache->roots);
    remote_files_free(cache->remote_files);
    g_free(cache);
}

void module_cache_set_patience(ModuleCache *cache, uint64_t most_ns)
{
    cache->patience = budget_new(PATIENCE_PERCENT, most_ns);
}

void module_cache_keep_descriptors(ModuleCache *cache)
{
    cache->keeps_descriptors = true;
}

Budget *module_cache_patience(ModuleCache *cache)
{
    return &cache->patience;
}

RemoteFiles *module_cache_remote_files(ModuleCache *cache)
{
    return cache->remote_files;
}

/* A search that ran out of descriptors would settle for a poorer source, for good. */
static bool has_descriptors_to_spare(void)
{
    Fd ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    fd_close(&ends[0]);
    fd_close(&ends[1]);
    return true;
}

static char *file_key(const Mapping *code)
{
    return g_strdup_printf("%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%s", code->device, code->inode,
                           code->generation, code->path);
}

LoadedModule module_cache_find(ModuleCache *cache, ProcessMemory *memory, const Mapping *code)
{
    g_autofree char *key = file_key(code);
    CodeModule *module = g_hash_table_lookup(cache->by_file, key);
    /* With no memory to compare it with, a file that was overwritten in place would pass for the old one. */
    if (module && (memory->gone || memory->guard.stuck.worker) &&
        !module_is_intact(module, module->walk_file))
        return (LoadedModule){0};
    return module_place(module, code, memory);
}

static void make_idle(ModuleCache *cache, CodeModule *module)
{
    module->use.idle_since_ns = module->use.next_check_ns = clock_now_ns();
    g_queue_push_tail(&cache->idle, module);
}

static void add_module(ModuleCache *cache, CodeModule *module)
{
    module->serial = ++cache->last_serial;
    g_hash_table_add(cache->modules, module_ref(module));
    make_idle(cache, module);
}

LoadedModule module_cache_load(ModuleCache *cache, ProcessMemory *memory, const Mapping *code,
                               const Mapping *header)
{
    LoadedModule loaded = module_cache_find(cache, memory, code);
    if (loaded.module)
        return loaded;

    unsigned refusals = memory->guard.refusals;
    if (!has_descriptors_to_spare())
        return (LoadedModule){.unsettled = true};
    process_memory_is_current(memory); /* for a living `tid` */
    /* Names are sought later, when the process may have gone. */
    g_autofree char *root = NULL;
    g_autoptr(HeldRoot) held_root = target_roots_hold(cache->roots, memory->tid, &root);
    FileSearch search = {memory, code, header, root, cache->keeps_descriptors};
    bool is_remote = remote_files_include(cache->remote_files, memory->tid, code);
    loaded = is_remote ? module_search_remote(cache->remote_files, &search) : module_search(&search);
    loaded.unsettled = !loaded.module && (!process_memory_is_current(memory) || loaded.is_awaited ||
                                          memory->guard.refusals != refusals);
    CodeModule *module = loaded.module;
    if (!module)
        return loaded;
    module->name =
        is_remote ? g_path_get_basename(code->path) : program_name_as_run(memory->pid, root, code->path);
    module->path = g_strdup(code->path);
    module->root = g_steal_pointer(&root);
    module->held_root = g_steal_pointer(&held_root);
    module->glibc_release = glibc_find_release(module->name, module->walk_file);
    module->errno_slot = module->glibc_release ? glibc_find_errno_slot(module->walk_file) : 0;
    module_attach_runtime(module, cache->runtimes, 0, NULL);
    add_module(cache, module);
    module->use.file_key = file_key(code);
    g_hash_table_replace(cache->by_file, module->use.file_key, module);
    /* The vDSO stays, since it has no file by which a process that is gone could be served. */
    if (code->inode == 0)
        module_cache_hold(cache, module);
    return loaded;
}

bool module_cache_is_code_generator(const ModuleCache *cache, const char *path)
{
    for (const RuntimeType *const *runtime = cache->runtimes; *runtime; runtime++) {
        const InterpreterType *type = (*runtime)->interpreter;
        for (const char *const *file = type ? type->files : NULL; file && *file; file++)
            if (g_pattern_match_simple(*file, path))
                return true;
    }
    return false;
}

CodeModule *module_cache_add_jit(ModuleCache *cache, const ProcessMemory *memory, const GArray *maps)
{
    CodeModule *module = g_new0(CodeModule, 1);
    module->name = g_strdup("[jit]");
    module->build_id = g_strdup("");
    module->held_root = target_roots_hold(cache->roots, memory->tid, &module->root);
    module_attach_runtime(module, cache->runtimes, memory->tid, maps);
    add_module(cache, module);
    return module;
}

void module_cache_hold(ModuleCache *cache, CodeModule *module)
{
    if (module->use.spaces++ == 0)
        g_queue_remove(&cache->idle, module);
}

void module_cache_release(ModuleCache *cache, CodeModule *module)
{
    if (--module->use.spaces == 0)
        make_idle(cache, module);
}

bool module_pins_deleted_file(CodeModule *module, uint64_t now_ns)
{
    ModuleUse *use = &module->use;
    if (!module->maps_its_file || use->is_deleted || now_ns < use->next_check_ns)
        return use->is_deleted;
    /* Most often a file is deleted right after its program has exited. */
    use->next_check_ns = now_ns + MIN((now_ns - use->idle_since_ns) / 4, DELETION_CHECK_MS * NS_PER_MS);
    use->is_deleted = maps_own_file_is_deleted(module->walk_file->bytes.next, module->walk_file->bytes.left);
    return use->is_deleted;
}

static bool is_worth_keeping(CodeModule *module, uint64_t now_ns)
{
    uint64_t longest_ms = module->held_root ? MAX_IDLE_WITH_ROOT_MS : MAX_IDLE_MS;
    return module->use.file_key && now_ns < module->use.idle_since_ns + longest_ms * NS_PER_MS &&
           !module_pins_deleted_file(module, now_ns);
}

CodeModule *module_cache_evict(ModuleCache *cache, uint64_t now_ns)
{
    remote_files_tidy_up(cache->remote_files, now_ns);
    guint rank = cache->idle.length;
    for (GList *link = cache->idle.head; link; link = link->next, rank--) {
        CodeModule *module = link->data;
        if (module->references > 1 || (rank <= MAX_IDLE_MODULES && is_worth_keeping(module, now_ns)))
            continue;
        g_queue_delete_link(&cache->idle, link);
        if (module->use.file_key && g_hash_table_lookup(cache->by_file, module->use.file_key) == module)
            g_hash_table_remove(cache->by_file, module->use.file_key);
        g_hash_table_steal(cache->modules, module);
        return module;
    }
    return NULL;
}
