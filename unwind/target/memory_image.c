#include "unwind/target/memory_image.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_SEGMENT_SIZE = 64 << 20,
    MAX_DYNAMIC_ENTRIES = 512,
};

static bool copy_range(ProcessMemory *memory, uint64_t address, uint64_t size, Fd image, uint64_t offset)
{
    g_autofree void *bytes = g_malloc(MIN(size, MAX_SEGMENT_SIZE));
    size_t got = process_memory_read(memory, address, bytes, MIN(size, MAX_SEGMENT_SIZE));
    return got > 0 && pwrite(image, bytes, got, (off_t)offset) == (ssize_t)got;
}

Fd memory_image_of_mapping(ProcessMemory *memory, const Mapping *mapping)
{
    g_auto(Fd) image = memfd_create("image", MFD_CLOEXEC);
    return copy_range(memory, mapping->start, mapping->end - mapping->start, image, 0) ? fd_steal(&image)
                                                                                       : -1;
}

/* glibc's loader adds the bias to the addresses in the dynamic section; musl's does not. */
static bool copy_dynamic(ProcessMemory *memory, const Elf64_Phdr *segment, uint64_t bias, Fd image)
{
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t size =
        process_memory_read(memory, bias + segment->p_vaddr, entries, MIN(segment->p_filesz, sizeof entries));
    for (size_t i = 0; i < size / sizeof *entries; i++)
        if (entries[i].d_un.d_ptr >= bias)
            entries[i].d_un.d_ptr -= bias;
    return pwrite(image, entries, size, (off_t)segment->p_offset) == (ssize_t)size;
}

static bool copy_segments(ProcessMemory *memory, const LoadedHeaders *headers, Fd image)
{
    uint64_t bias = headers->bias;
    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && segment->p_filesz > 0 &&
            !copy_range(memory, bias + segment->p_vaddr, segment->p_filesz, image, segment->p_offset))
            return false;
        if (segment->p_type == PT_DYNAMIC && !copy_dynamic(memory, segment, bias, image))
            return false;
    }
    return true;
}

bool memory_image_read_headers(ProcessMemory *memory, uint64_t start, LoadedHeaders *headers)
{
    Elf64_Ehdr *file = &headers->file;
    if (process_memory_read(memory, start, file, sizeof *file) != sizeof *file ||
        memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_phnum > MAX_LOADED_SEGMENTS)
        return false;
    size_t size = file->e_phnum * sizeof *headers->segments;
    if (process_memory_read(memory, start + file->e_phoff, headers->segments, size) != size)
        return false;
    headers->bias = 0;
    for (const Elf64_Phdr *segment = headers->segments; segment < headers->segments + file->e_phnum;
         segment++)
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            headers->bias = start - segment->p_vaddr;
    return true;
}

Fd memory_image_of_module(ProcessMemory *memory, uint64_t start)
{
    LoadedHeaders headers;
    if (!memory_image_read_headers(memory, start, &headers))
        return -1;
    g_auto(Fd) image = memfd_create("image", MFD_CLOEXEC);
    /* Section headers are not loaded. */
    headers.file.e_shoff = headers.file.e_shnum = headers.file.e_shstrndx = 0;
    if (!copy_segments(memory, &headers, image) ||
        pwrite(image, &headers.file, sizeof headers.file, 0) != sizeof headers.file)
        return -1;
    return fd_steal(&image);
}
