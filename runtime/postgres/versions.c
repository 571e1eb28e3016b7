#include "runtime/postgres/versions.h"

#include <string.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__})
#define EVENTS(...)                                                                                          \
    {                                                                                                        \
        .names = NAMES(__VA_ARGS__), .count = G_N_ELEMENTS(NAMES(__VA_ARGS__))                               \
    }

static const PgVersion versions[] = {
#include "runtime/postgres/versions.inc"
};

const PgVersion *pg_version_of(const ElfFile *server)
{
    Cursor texts = elf_file_section_bytes(server, ".rodata");
    for (size_t i = 0; texts.left && i < G_N_ELEMENTS(versions); i++) {
        g_autofree char *banner = g_strdup_printf("postgres (PostgreSQL) %u.", versions[i].major);
        if (memmem(texts.next, texts.left, banner, strlen(banner)))
            return &versions[i];
    }
    return NULL;
}
