#include "unwind/elf/elf_file.h"

#include "unwind/cpu/cpu.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void replace_lost_page(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    void *page = (void *)((uintptr_t)info->si_addr & -page_size);
    if (info->si_code == BUS_ADRERR &&
        mmap(page, page_size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void elf_file_set_up(void)
{
    elf_version(EV_CURRENT);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO}, NULL);
}

ElfFile *elf_file_open(Fd fd)
{
    if (fd < 0)
        return NULL;
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);
    file->fd = -1;
    file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const Elf64_Ehdr *header = elf64_getehdr(file->elf);
    if (!header || header->e_machine != cpu.elf_machine)
        return NULL;
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    if (!bytes || elf_cntl(file->elf, ELF_C_FDDONE) != 0)
        return NULL;
    file->bytes = cursor_over(bytes, size);
    file->entry = header->e_entry;
    file->segments = elf64_getphdr(file->elf);
    if (!file->segments || elf_getphdrnum(file->elf, &file->segment_count) != 0)
        file->segment_count = 0;
    return g_steal_pointer(&file);
}

void elf_file_free(ElfFile *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    fd_close(&file->fd);
    g_free(file);
}

const Elf64_Phdr *elf_file_segment(const ElfFile *file, uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return NULL;
}

const Elf64_Phdr *elf_file_segment_at(const ElfFile *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static Cursor file_range(const ElfFile *file, uint64_t offset, uint64_t size)
{
    if (offset >= file->bytes.left)
        return (Cursor){0};
    return cursor_over(file->bytes.next + offset, MIN(size, file->bytes.left - offset));
}

Cursor elf_file_at(const ElfFile *file, uint64_t address)
{
    const Elf64_Phdr *segment = elf_file_segment_at(file, address);
    if (!segment || address - segment->p_vaddr >= segment->p_filesz)
        return (Cursor){0};
    uint64_t skipped = address - segment->p_vaddr;
    return file_range(file, segment->p_offset + skipped, segment->p_filesz - skipped);
}

Code elf_file_code_around(const ElfFile *file, uint64_t address)
{
    const Elf64_Phdr *segment = elf_file_segment_at(file, address);
    if (!segment || !(segment->p_flags & PF_X))
        return (Code){0};
    Cursor bytes = file_range(file, segment->p_offset, segment->p_filesz);
    return (Code){segment->p_vaddr, bytes.next, bytes.left};
}

/* Empty for a section with no contents. */
static const char *section_name(const ElfFile *file, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0 || !gelf_getshdr(section, header) ||
        header->sh_type == SHT_NOBITS)
        return "";
    return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

bool elf_file_section_has(const ElfFile *file, const char *name, const char *text)
{
    Cursor bytes = elf_file_section_bytes(file, name);
    return bytes.left && memmem(bytes.next, bytes.left, text, strlen(text));
}

void elf_file_hide_sections(ElfFile *file, const char *pattern, const char *spared)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        const char *name = section_name(file, section, &header);
        if (!g_pattern_match_simple(pattern, name) || g_strcmp0(name, spared) == 0)
            continue;
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
    }
}

Elf_Scn *elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    header = header ? header : &unwanted;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (strcmp(section_name(file, section, header), name) == 0)
            return section;
    return NULL;
}

Cursor elf_file_section_bytes(const ElfFile *file, const char *name)
{
    GElf_Shdr header = {0};
    if (!elf_file_section(file, name, &header))
        return (Cursor){0};
    return file_range(file, header.sh_offset, header.sh_size);
}

static Cursor build_id_among(Cursor notes)
{
    enum {
        LONGEST_BUILD_ID = 64
    };
    while (notes.left > 0 && !notes.failed) {
        size_t name_size = cursor_u32(&notes);
        size_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_take(&notes, (name_size + 3) & ~(size_t)3);
        const uint8_t *bytes = cursor_take(&notes, (size + 3) & ~(size_t)3);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, name_size) == 0 && size <= LONGEST_BUILD_ID)
            return cursor_over(bytes, size);
    }
    return (Cursor){0};
}

/* libdw's own handler would exit with the recording left unfinished. */
__attribute__((noreturn)) static void fail_for_lack_of_memory(void)
{
    g_error("out of memory");
}

Dwarf *elf_file_open_dwarf(const ElfFile *file)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (dwarf)
        dwarf_new_oom_handler(dwarf, fail_for_lack_of_memory);
    return dwarf;
}

Cursor elf_file_build_id(const ElfFile *file, uint64_t *address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type != PT_NOTE)
            continue;
        Cursor notes = file_range(file, segment->p_offset, segment->p_filesz);
        Cursor id = build_id_among(notes);
        if (id.left == 0)
            continue;
        if (address)
            *address = segment->p_vaddr + (uint64_t)(id.next - notes.next);
        return id;
    }
    /* Debug files need not have segments. */
    return address ? (Cursor){0} : build_id_among(elf_file_section_bytes(file, ".note.gnu.build-id"));
}

char *build_id_to_text(Cursor build_id)
{
    GString *text = g_string_new(NULL);
    while (build_id.left > 0)
        g_string_append_printf(text, "%02x", cursor_u8(&build_id));
    return g_string_free(text, false);
}
