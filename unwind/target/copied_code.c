#include "unwind/target/copied_code.h"

#include "proc/process.h"
#include "unwind/target/memory_image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum {
    HEADER_REACH = 4, /* how many mappings before its code a module can begin */
    COMPARED_SIZE = 4096,
};

static const Mapping *maps_end(const AddressSpace *space)
{
    return &g_array_index(space->maps, Mapping, space->maps->len);
}

bool copied_code_is_possible(const AddressSpace *space, const Mapping *code)
{
    if (!code->executable || strcmp(code->path, "[vdso]") == 0)
        return false;
    return code->inode == 0 || code + 1 == maps_end(space) || !mapping_same_file(code, code + 1);
}

/* Where the module ends, or 0 if it has no code within the mapping. */
static uint64_t end_if_covering(const LoadedHeaders *headers, const Mapping *code)
{
    uint64_t end = 0;
    bool covers = false;
    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        uint64_t start = headers->bias + segment->p_vaddr;
        end = start + segment->p_filesz;
        covers |= segment->p_flags & PF_X && start < code->end && code->start < end;
    }
    return covers ? end : 0;
}

/* The program can be found even if none of its file is mapped any more. */
static LoadedModule load_program(AddressSpace *space, const Mapping *code, const Mapping *header)
{
    ShortPath link = process_path(space->memory.tid, "exe");
    g_autofree char *path = g_file_read_link(link.text, NULL);
    struct statx status;
    if (!path || statx(AT_FDCWD, link.text, AT_STATX_DONT_SYNC, STATX_INO, &status) != 0 ||
        status.stx_ino == code->inode)
        return (LoadedModule){0};
    Mapping program = {.start = header->start,
                       .end = header->end,
                       .device = makedev(status.stx_dev_major, status.stx_dev_minor),
                       .inode = status.stx_ino,
                       .path = maps_trim_path(path)};
    return module_cache_load(space->cache, &space->memory, &program, NULL);
}

/* The module's data tells which file it is. */
static LoadedModule load_by_data(AddressSpace *space, const Mapping *code, const Mapping *header,
                                 uint64_t end)
{
    LoadedModule loaded = {0};
    for (const Mapping *data = header; !loaded.module && data < maps_end(space) && data->start < end; data++)
        if (data->inode != 0 && !data->executable && !mapping_same_file(data, code))
            loaded = module_cache_load(space->cache, &space->memory, data,
                                       mapping_same_file(data, header) ? header : NULL);
    return loaded;
}

/* Reading a device's memory can have effects. */
static bool may_be_header(const Mapping *mapping)
{
    return mapping->offset == 0 &&
           (mapping->executable || (mapping->read_only && !g_str_has_prefix(mapping->path, "/dev/")));
}

/* The headers in memory come first, so that no file is opened just for lying next to generated code. */
LoadedModule copied_code_find_original(AddressSpace *space, const Mapping *code)
{
    ptrdiff_t index = code - address_space_mapping(space, 0);
    for (ptrdiff_t back = 0; back <= MIN(index, HEADER_REACH); back++) {
        const Mapping *header = code - back;
        LoadedHeaders headers;
        if (!may_be_header(header) || !memory_image_read_headers(&space->memory, header->start, &headers))
            continue;
        uint64_t end = end_if_covering(&headers, code);
        if (end == 0)
            break;
        bool is_program =
            headers.bias + headers.file.e_entry == process_memory_auxv(&space->memory, AT_ENTRY);
        LoadedModule loaded = is_program ? load_program(space, code, header) : (LoadedModule){0};
        return loaded.module ? loaded : load_by_data(space, code, header, end);
    }
    return (LoadedModule){0};
}

/* A replay has no memory, but its process may still live. */
static size_t read_memory(AddressSpace *space, uint64_t address, void *bytes, size_t size)
{
    if (!space->is_replay)
        return address_space_read(space, address, bytes, size);
    ProcessMemory living;
    bool is_open = process_memory_open(&living, space->memory.pid, space->memory.tid);
    size = is_open ? process_memory_read(&living, address, bytes, size) : 0;
    process_memory_clear(&living);
    return size;
}

bool copied_code_matches(AddressSpace *space, LoadedModule original, uint64_t address)
{
    Code code = elf_file_code_around(original.module->walk_file, address - original.bias);
    uint64_t page = address - address % COMPARED_SIZE, start = MAX(page, original.bias + code.start);
    Cursor wanted = code_from(&code, start - original.bias);
    uint8_t bytes[COMPARED_SIZE];
    size_t size = MIN(wanted.left, page + COMPARED_SIZE - start);
    return size > 0 && read_memory(space, start, bytes, size) == size &&
           memcmp(bytes, wanted.next, size) == 0;
}
