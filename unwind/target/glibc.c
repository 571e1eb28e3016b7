#include "unwind/target/glibc.h"

#include "unwind/elf/symbol_table.h"
#include "unwind/target/module_private.h"

#include <string.h>

/* The two digits that follow the first `prefix`, or 0. */
static int release_after(const char *prefix, const char *text, size_t size)
{
    size_t length = strlen(prefix);
    const char *found = size > length + 2 ? memmem(text, size - 2, prefix, length) : NULL;
    if (!found || !g_ascii_isdigit(found[length]) || !g_ascii_isdigit(found[length + 1]))
        return 0;
    return 10 * g_ascii_digit_value(found[length]) + g_ascii_digit_value(found[length + 1]);
}

int glibc_find_release(const char *name, const ElfFile *file)
{
    /* Until 2.34, the files are named after their release. */
    if (g_str_has_prefix(name, "libc-2.") || g_str_has_prefix(name, "libpthread-2."))
        return release_after("-2.", name, strlen(name));
    if (!g_str_has_prefix(name, "libc.so.6"))
        return 0;
    Cursor text = elf_file_section_bytes(file, ".rodata");
    if (!text.left)
        text = file->bytes;
    return release_after(" release version 2.", (const char *)text.next, text.left);
}

/* __errno_location begins with `mov SLOT(%rip),%rax`, perhaps after an endbr64 and a frame's set-up. */
static uint64_t slot_loaded_by(const ElfFile *file, const Symbol *function)
{
    static const uint8_t load[] = {0x48, 0x8b, 0x05};
    Cursor code = elf_file_at(file, function->address);
    const uint8_t *found =
        code.left ? memmem(code.next, MIN(code.left, function->size), load, sizeof load) : NULL;
    if (!found)
        return 0;
    size_t operand = found - code.next + sizeof load;
    cursor_take(&code, operand);
    int32_t distance = (int32_t)cursor_u32(&code);
    return code.failed ? 0 : function->address + operand + sizeof distance + distance;
}

uint64_t glibc_find_errno_slot(const ElfFile *file)
{
    SymbolTable *table = symbol_table_new(SYMBOLS_OF_CODE, &file, 1);
    size_t count;
    const Symbol *symbols = symbol_table_all(table, &count);
    uint64_t slot = 0;
    for (size_t i = 0; i < count && !slot; i++)
        if (strcmp(symbols[i].name, "__errno_location") == 0)
            slot = slot_loaded_by(file, &symbols[i]);
    symbol_table_free(table);
    return slot;
}

uint64_t module_errno_slot(const CodeModule *module)
{
    return module ? module->errno_slot : 0;
}

int module_glibc_release(const CodeModule *module)
{
    return module ? module->glibc_release : 0;
}

bool module_is_c_library(const CodeModule *module)
{
    static const char *const prefixes[] = {"libc.so", "libc-2.", "libpthread", "ld-musl", "libc.musl"};
    for (size_t i = 0; module && i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(module->name, prefixes[i]))
            return true;
    return false;
}
