/* A mapped ELF file of this machine's kind. It belongs to one thread at a time. */
#pragma once

#include "base/cursor.h"
#include "base/fd.h"
#include "unwind/cpu/code.h"

#include <elfutils/libdw.h>
#include <gelf.h>

typedef struct {
    Elf *elf;
    Fd fd; /* -1, unless its opener has left the descriptor here, to be passed on */
    Cursor bytes;
    uint64_t entry;
    const Elf64_Phdr *segments;
    size_t segment_count;
} ElfFile;

/* Call it before any other. From then on, a mapped file that gets truncated reads as zeros. */
void elf_file_set_up(void);

/* NULL if `fd` is -1 or not such a file. */
ElfFile *elf_file_open(Fd fd);
void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* The first of its type, or NULL. */
const Elf64_Phdr *elf_file_segment(const ElfFile *file, uint32_t type);

/* The loaded segment that holds the address, .bss included, or NULL. */
const Elf64_Phdr *elf_file_segment_at(const ElfFile *file, uint64_t address);

/* The bytes from `address` to the end of its segment; empty if the file has none there. */
Cursor elf_file_at(const ElfFile *file, uint64_t address);

/* All bytes of the executable segment that holds the address; empty if there is none. */
Code elf_file_code_around(const ElfFile *file, uint64_t address);

/* NULL if it is missing or has no contents. `header` may be NULL. */
Elf_Scn *elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *header);

/* A section's bytes as they are stored; empty if it is missing. */
Cursor elf_file_section_bytes(const ElfFile *file, const char *name);

/* Whether the text is anywhere in the section. */
bool elf_file_section_has(const ElfFile *file, const char *name, const char *text);

/* From now on, this handle finds no section whose name matches the pattern, unless it is `spared`. libdw
 * uncompresses every section that it sees. */
void elf_file_hide_sections(ElfFile *file, const char *pattern, const char *spared);

/* NULL if it has no DWARF. The caller ends it. */
Dwarf *elf_file_open_dwarf(const ElfFile *file);

/* Empty if it has none. `address` is where it is loaded, and may be NULL. */
Cursor elf_file_build_id(const ElfFile *file, uint64_t *address);

/* The caller frees. */
char *build_id_to_text(Cursor build_id);
