/* What the targets for interpreters share. */
#pragma once

#include "base/cursor.h"
#include "tests/unit/fake_memory.h"
#include "unwind/target/runtime_type.h"

#include <stdlib.h>

/* Overwrites a word with a pointer to another, a small number or anything at all. */
static inline void fuzz_damage(uint64_t (*take_address)(const void *fake, Cursor *input), const void *fake,
                               Cursor *input)
{
    uint64_t address = take_address(fake, input);
    uint8_t kind = cursor_u8(input) % 3;
    fake_put(address,
             kind == 0   ? take_address(fake, input)
             : kind == 1 ? cursor_u8(input)
                         : cursor_u64(input),
             8);
}

/* No name of a ScriptFrame may hold a NUL. */
static inline void fuzz_check_names(const GArray *frames)
{
    for (size_t i = 0; i < frames->len; i++) {
        const ScriptFrame *frame = &g_array_index(frames, ScriptFrame, i);
        if (g_ref_string_length(frame->function) != strlen(frame->function) ||
            g_ref_string_length(frame->file) != strlen(frame->file))
            abort();
    }
}
