#include "unwind/elf/plt.h"

#include "unwind/elf/demangle.h"

#include <string.h>

enum {
    USUAL_STUB_SIZE = 16
};

static uint64_t slot_of_stub_at(const ElfFile *file, uint64_t address)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        GElf_Shdr section;
        if (!elf_file_section(file, sections[i], &section) || address - section.sh_addr >= section.sh_size)
            continue;
        Code code = elf_file_code_around(file, address);
        uint64_t entry = address - (address - section.sh_addr) % (section.sh_entsize ?: USUAL_STUB_SIZE);
        return code_stub_slot(&code, code_stub_start(&code, entry, address));
    }
    return 0;
}

static const char *imported_name(const ElfFile *file, size_t number)
{
    GElf_Shdr section;
    GElf_Sym symbol;
    Elf_Data *symbols = elf_getdata(elf_file_section(file, ".dynsym", &section), NULL);
    if (!symbols || !gelf_getsym(symbols, (int)number, &symbol))
        return NULL;
    return elf_strptr(file->elf, section.sh_link, symbol.st_name);
}

char *plt_name_at(const ElfFile *file, uint64_t address)
{
    static const char *const sections[] = {".rela.plt", ".rela.dyn"};
    uint64_t slot = slot_of_stub_at(file, address);
    for (size_t i = 0; slot != 0 && i < G_N_ELEMENTS(sections); i++) {
        Cursor relocations = elf_file_section_bytes(file, sections[i]);
        for (const uint8_t *bytes; (bytes = cursor_take(&relocations, sizeof(Elf64_Rela)));) {
            Elf64_Rela relocation;
            memcpy(&relocation, bytes, sizeof relocation);
            const char *name =
                relocation.r_offset == slot ? imported_name(file, ELF64_R_SYM(relocation.r_info)) : NULL;
            if (name && *name) {
                g_autofree char *function = demangle(name);
                return g_strconcat(function, PLT_SUFFIX, NULL);
            }
        }
    }
    return NULL;
}
