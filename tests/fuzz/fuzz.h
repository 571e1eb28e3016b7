/* What the libFuzzer targets share. */
#pragma once

#include <glib.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input as text, in a block of exactly its size so that ASan sees a read past the end. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    g_autofree char *padded = g_strndup((const char *)data, size);
    return g_strdup(padded ?: "");
}
