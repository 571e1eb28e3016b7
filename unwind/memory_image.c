#include "unwind/memory_image.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_SEGMENTS = 64,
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

static bool copy_segments(ProcessMemory *memory, uint64_t start, const Elf64_Phdr *segments, size_t count,
                          Fd image)
{
    uint64_t bias = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            bias = start - segment->p_vaddr;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && segment->p_filesz > 0 &&
            !copy_range(memory, bias + segment->p_vaddr, segment->p_filesz, image, segment->p_offset))
            return false;
        if (segment->p_type == PT_DYNAMIC && !copy_dynamic(memory, segment, bias, image))
            return false;
    }
    return true;
}

Fd memory_image_of_module(ProcessMemory *memory, uint64_t start)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (process_memory_read(memory, start, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS)
        return -1;
    size_t size = header.e_phnum * sizeof *segments;
    if (process_memory_read(memory, start + header.e_phoff, segments, size) != size)
        return -1;

    g_auto(Fd) image = memfd_create("image", MFD_CLOEXEC);
    /* Section headers are not loaded. */
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    if (!copy_segments(memory, start, segments, header.e_phnum, image) ||
        pwrite(image, &header, sizeof header, 0) != sizeof header)
        return -1;
    return fd_steal(&image);
}
