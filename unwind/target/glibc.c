#include "unwind/target/glibc.h"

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
