#include "base/clock.h"
#include "proc/process.h"
#include "unwind/cpu/instruction.h"
#include "unwind/target/glibc.h"
#include "unwind/target/memory_image.h"
#include "unwind/target/module_private.h"
#include "unwind/target/program_name.h"
#include "unwind/target/target_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FINGERPRINT_SIZE = 4096,
    MAX_SEARCHED_DESCRIPTORS = 4096,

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

void module_free(CodeModule *module)
{
    if (module->runtime)
        module->runtime->free(module->runtime_state);
    if (module->rules)
        module->free_rules(module->rules);
    elf_file_free(module->walk_file);
    elf_file_free(module->name_file);
    g_bytes_unref(module->fingerprint);
    g_free(module->name);
    g_free(module->path);
    g_free(module->build_id);
    g_free(module->root);
    held_root_release(module->held_root);
    g_free(module->use.file_key);
    g_free(module);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeModule, module_free)

CodeModule *module_ref(CodeModule *module)
{
    if (module)
        module->references++;
    return module;
}

void module_unref(CodeModule *module)
{
    if (module && --module->references == 0)
        module_free(module);
}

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

bool module_is_interpreter(const CodeModule *module)
{
    return module->is_interpreter;
}

const char *module_name(const CodeModule *module)
{
    return module->name;
}

const char *module_path(const CodeModule *module)
{
    return module->path;
}

const char *module_build_id(const CodeModule *module)
{
    return module->build_id;
}

void module_attach_runtime(CodeModule *module, const RuntimeType *const *runtimes, pid_t tid,
                           const GArray *maps)
{
    for (; *runtimes && !module->runtime; runtimes++)
        if ((module->runtime_state = (*runtimes)->attach(module, tid, maps)))
            module->runtime = *runtimes;
}

const char *module_function_label(const CodeModule *module, const char *function)
{
    const InterpreterType *type = module && module->runtime ? module->runtime->interpreter : NULL;
    return type && type->label_of ? type->label_of(function) : NULL;
}

bool module_runtime_function(const CodeModule *module, uint64_t address, RuntimeFunction *function)
{
    return module && module->runtime && module->runtime->function_at &&
           module->runtime->function_at(module->runtime_state, address, function);
}

static bool has_fingerprint(const CodeModule *module, const void *bytes, size_t size)
{
    size_t wanted;
    const void *fingerprint = g_bytes_get_data(module->fingerprint, &wanted);
    return size >= wanted && memcmp(bytes, fingerprint, wanted) == 0;
}

bool module_is_loaded(LoadedModule loaded, ProcessMemory *memory)
{
    uint8_t bytes[MAX_FINGERPRINT_SIZE];
    size_t size = process_memory_read(memory, loaded.bias + loaded.module->fingerprint_address, bytes,
                                      g_bytes_get_size(loaded.module->fingerprint));
    return memory->gone || memory->was_left_unread || has_fingerprint(loaded.module, bytes, size);
}

bool module_is_intact(const CodeModule *module, const ElfFile *file)
{
    Cursor bytes = elf_file_at(file, module->fingerprint_address);
    return has_fingerprint(module, bytes.next, bytes.left);
}

static bool take_fingerprint(CodeModule *module)
{
    const ElfFile *file = module->walk_file;
    Cursor bytes = elf_file_build_id(file, &module->fingerprint_address);
    module->build_id = build_id_to_text(bytes);
    const Elf64_Phdr *first = elf_file_segment(file, PT_LOAD);
    if (bytes.left == 0 && first) {
        /* The ELF header is left out because a memory image changes it. */
        module->fingerprint_address = first->p_vaddr + sizeof(Elf64_Ehdr);
        bytes = elf_file_at(file, module->fingerprint_address);
    }
    module->fingerprint = g_bytes_new(bytes.next, MIN(bytes.left, MAX_FINGERPRINT_SIZE));
    return bytes.left > 0;
}

static CodeModule *module_from_file(Fd fd)
{
    g_autoptr(CodeModule) module = g_new0(CodeModule, 1);
    module->walk_file = elf_file_open(fd);
    module->name_file = elf_file_open(fd);
    if (!module->walk_file || !module->name_file || !take_fingerprint(module))
        return NULL;
    return g_steal_pointer(&module);
}

/* Segments can share a page of the file, so the offset alone does not tell which one is mapped. */
static LoadedModule place(CodeModule *module, const Mapping *code, ProcessMemory *memory)
{
    for (size_t i = 0; module && i < module->walk_file->segment_count; i++) {
        const Elf64_Phdr *segment = &module->walk_file->segments[i];
        if (segment->p_type != PT_LOAD || (code->executable && !(segment->p_flags & PF_X)) ||
            segment->p_offset >= code->offset + (code->end - code->start) ||
            segment->p_offset + segment->p_filesz <= code->offset)
            continue;
        LoadedModule loaded = {.module = module,
                               .bias = code->start - code->offset + segment->p_offset - segment->p_vaddr};
        if (module_is_loaded(loaded, memory))
            return loaded;
    }
    return (LoadedModule){0};
}

typedef struct {
    ProcessMemory *memory;
    const Mapping *code;
    const Mapping *header;
    const char *root;
    bool keeps_descriptor;
} FileSearch;

/* Devices are not compared: on overlayfs and btrfs, stat and the maps disagree about them. */
static Fd open_if_same_inode(const FileSearch *search, const char *root, const char *path)
{
    g_auto(Fd) fd = target_file_open(root, path);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == search->code->inode ? fd_steal(&fd) : -1;
}

static Fd open_vdso(const FileSearch *search)
{
    return search->code->inode == 0 ? memory_image_of_mapping(search->memory, search->code) : -1;
}

static Fd open_mapped_file(const FileSearch *search)
{
    return mm_guard_is_stuck(&search->memory->guard)
               ? -1
               : open_if_same_inode(search, "", mapping_file_path(search->memory->tid, search->code).text);
}

/* The look-up takes the mmap lock, so where that is in demand every other way is tried first. */
static Fd open_mapped_file_if_calm(const FileSearch *search)
{
    return mm_guard_is_tight(&search->memory->guard) ? -1 : open_mapped_file(search);
}

static Fd open_program(const FileSearch *search)
{
    return open_if_same_inode(search, "", process_path(search->memory->tid, "exe").text);
}

/* The maps show the paths of a chrooted process from our root. */
static Fd open_in_our_root(const FileSearch *search)
{
    return open_if_same_inode(search, "", search->code->path);
}

/* Another inode will do if the fingerprint can be checked, as after a package is installed again. */
static Fd open_in_its_root(const FileSearch *search)
{
    return process_memory_is_current(search->memory) ? target_file_open(search->root, search->code->path)
                                                     : -1;
}

/* `link` is in /proc, and may lead to the file itself or to a folder above it. */
static Fd open_through_link(const FileSearch *search, const char *link)
{
    g_autofree char *target = g_file_read_link(link, NULL);
    if (!target || !g_str_has_prefix(search->code->path, maps_trim_path(target)))
        return -1;
    g_autofree char *path = g_strconcat(link, search->code->path + strlen(target), NULL);
    return open_if_same_inode(search, "", path);
}

/* Its descriptors can lead to a memfd, to a deleted file, or past a folder that is closed to us. */
static Fd open_through_descriptors(const FileSearch *search)
{
    /* Generated code in a memfd is not worth the search. */
    if (!search->header ||
        !memory_image_read_headers(search->memory, search->header->start, &(LoadedHeaders){0}))
        return -1;
    Fd fd = open_through_link(search, process_path(search->memory->tid, "cwd").text);
    g_autoptr(DIR) descriptors = process_open_folder(search->memory->tid, "fd");
    for (int i = 0, number;
         fd < 0 && i < MAX_SEARCHED_DESCRIPTORS && (number = process_next_number(descriptors)) >= 0; i++) {
        fd = open_through_link(search, process_path(search->memory->tid, "fd/%d", number).text);
    }
    return fd;
}

static Fd open_memory_image(const FileSearch *search)
{
    return search->header ? memory_image_of_module(search->memory, search->header->start) : -1;
}

/* Takes the descriptor. Where the memory does not answer, only a file with the mapping's inode will do. */
static LoadedModule load_from(const FileSearch *search, Fd file, bool is_its_inode)
{
    g_auto(Fd) fd = file;
    g_autoptr(CodeModule) module = module_from_file(fd);
    LoadedModule loaded = place(module, search->code, search->memory);
    if (!loaded.module || (search->memory->was_left_unread && !is_its_inode))
        return (LoadedModule){0};
    if (search->keeps_descriptor)
        module->name_file->fd = fd_steal(&fd);
    module = NULL;
    return loaded;
}

static LoadedModule load_from_memory(const FileSearch *search)
{
    unsigned refusals = search->memory->guard.refusals;
    g_auto(Fd) image = open_memory_image(search);
    LoadedModule loaded = search->memory->guard.refusals == refusals
                              ? load_from(search, fd_steal(&image), false)
                              : (LoadedModule){0};
    if (loaded.module)
        loaded.module->is_from_memory = true;
    return loaded;
}

static LoadedModule search_for_module(const FileSearch *search)
{
    static Fd (*const sources[])(const FileSearch *) = {
        open_vdso,        open_mapped_file_if_calm, open_program,     open_in_our_root,
        open_in_its_root, open_through_descriptors, open_mapped_file,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        bool is_file = sources[i] != open_vdso;
        LoadedModule loaded =
            load_from(search, sources[i](search), is_file && sources[i] != open_in_its_root);
        if (loaded.module) {
            loaded.module->maps_its_file = is_file;
            return loaded;
        }
    }
    return load_from_memory(search);
}

static LoadedModule search_for_remote_module(ModuleCache *cache, const FileSearch *search)
{
    ProcessMemory *memory = search->memory;
    Fd copy;
    if (!remote_files_fetch(cache->remote_files, memory->tid, search->code, &copy))
        return (LoadedModule){.is_awaited = true};
    LoadedModule loaded = load_from(search, copy, true);
    if (!loaded.module) {
        /* The mount has answered, but not with the file: FUSE refuses even root. So its pages are faulted in.
         */
        GArray *remote_maps = g_steal_pointer(&memory->remote_maps);
        mm_guard_tighten(&memory->guard, NS_PER_S);
        loaded = load_from_memory(search);
        memory->remote_maps = remote_maps;
    }
    if (loaded.module)
        loaded.module->is_remote = true;
    return loaded;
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
    return place(module, code, memory);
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
    loaded = is_remote ? search_for_remote_module(cache, &search) : search_for_module(&search);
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
