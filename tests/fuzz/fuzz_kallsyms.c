/* The parser of /proc/kallsyms, and look-ups at and around every address in the input. */
#include "kernel-syms/kallsyms.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/memory_file.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(MemoryFile) file = memory_file_new(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Kallsyms) table = kallsyms_load(file.path, &error);
    g_assert(!table != !error);

    g_autofree char *text = fuzz_text(data, size);
    for (char *rest = text; table && rest;) {
        uint64_t address = g_ascii_strtoull(strsep(&rest, "\n"), NULL, 16);
        for (int step = -1; step <= 1; step++) {
            KernelSymbol symbol;
            if (kallsyms_find(table, address + step, &symbol))
                g_assert(*symbol.function && memmem(data, size, symbol.function, strlen(symbol.function)));
        }
    }
    return 0;
}
