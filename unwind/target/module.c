#include "proc/process.h"
#include "unwind/cpu/instruction.h"
#include "unwind/target/glibc.h"
#include "unwind/target/memory_image.h"
#include "unwind/target/module_private.h"
#include "unwind/target/target_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FINGERPRINT_SIZE = 4096,
    MAX_SEARCHED_DESCRIPTORS = 4096,
};

struct ModuleCache {
    const RuntimeType *const *runtimes;
    GPtrArray *modules;
    GHashTable *by_file; /* file_key to the latest CodeModule; the path tells hard links apart */
    TargetRoots *roots;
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
    g_free(module);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeModule, module_free)

ModuleCache *module_cache_new(const RuntimeType *const *runtimes)
{
    elf_file_set_up();
    decoder_set_up();
    ModuleCache *cache = g_new0(ModuleCache, 1);
    cache->runtimes = runtimes;
    cache->modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_free);
    cache->by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    cache->roots = target_roots_new();
    return cache;
}

void module_cache_free(ModuleCache *cache)
{
    if (!cache)
        return;
    g_hash_table_unref(cache->by_file);
    g_ptr_array_unref(cache->modules);
    target_roots_free(cache->roots);
    g_free(cache);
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
    return memory->gone || has_fingerprint(loaded.module, bytes, size);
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
    return open_if_same_inode(search, "", mapping_file_path(search->memory->tid, search->code).text);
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

static LoadedModule search_for_module(const FileSearch *search)
{
    static Fd (*const sources[])(const FileSearch *) = {
        open_vdso,        open_mapped_file,         open_program,      open_in_our_root,
        open_in_its_root, open_through_descriptors, open_memory_image,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        g_auto(Fd) fd = sources[i](search);
        g_autoptr(CodeModule) module = module_from_file(fd);
        LoadedModule loaded = place(module, search->code, search->memory);
        if (loaded.module) {
            module->is_from_memory = sources[i] == open_memory_image;
            module = NULL;
            return loaded;
        }
    }
    return (LoadedModule){0};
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

/* Names are sought later, when the process may have gone. */
static char *hold_root(ModuleCache *cache, const ProcessMemory *memory)
{
    g_autofree char *root = target_file_root(memory->tid);
    return target_roots_hold(cache->roots, root);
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
    if (module && memory->gone && !module_is_intact(module, module->walk_file))
        return (LoadedModule){0};
    return place(module, code, memory);
}

LoadedModule module_cache_load(ModuleCache *cache, ProcessMemory *memory, const Mapping *code,
                               const Mapping *header)
{
    LoadedModule loaded = module_cache_find(cache, memory, code);
    if (loaded.module)
        return loaded;

    if (!has_descriptors_to_spare())
        return (LoadedModule){.unsettled = true};
    bool is_alive = process_memory_is_current(memory);
    g_autofree char *root = hold_root(cache, memory);
    loaded = search_for_module(&(FileSearch){memory, code, header, root});
    CodeModule *module = loaded.module;
    if (!module)
        return (LoadedModule){.unsettled = !is_alive};
    module->name = g_path_get_basename(code->path);
    module->path = g_strdup(code->path);
    module->root = g_steal_pointer(&root);
    module->glibc_release = glibc_find_release(module->name, module->walk_file);
    module_attach_runtime(module, cache->runtimes, 0, NULL);
    g_ptr_array_add(cache->modules, module);
    g_hash_table_insert(cache->by_file, file_key(code), module);
    return loaded;
}

CodeModule *module_cache_add_jit(ModuleCache *cache, const ProcessMemory *memory, const GArray *maps)
{
    CodeModule *module = g_new0(CodeModule, 1);
    module->name = g_strdup("[jit]");
    module->build_id = g_strdup("");
    module->root = hold_root(cache, memory);
    module_attach_runtime(module, cache->runtimes, memory->tid, maps);
    g_ptr_array_add(cache->modules, module);
    return module;
}
