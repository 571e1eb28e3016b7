#include "unwind/target/module_search.h"

#include "base/clock.h"
#include "proc/process.h"
#include "unwind/target/memory_image.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MAX_SEARCHED_DESCRIPTORS = 4096
};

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
    LoadedModule loaded = module_place(module, search->code, search->memory);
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

LoadedModule module_search(const FileSearch *search)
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

LoadedModule module_search_remote(RemoteFiles *remote_files, const FileSearch *search)
{
    ProcessMemory *memory = search->memory;
    Fd copy;
    if (!remote_files_fetch(remote_files, memory->tid, search->code, &copy))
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
