/* Everything in runtime/v8/ that reads the heap. The input damages a sound one, word by word. */
#include "runtime/v8/closures.h"
#include "runtime/v8/codes.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_v8.h"

#include <stdlib.h>

static uint64_t take_object(const FakeV8 *fake, Cursor *input)
{
    return (uintptr_t)fake->memory + 1 + V8_WORD * (cursor_u16(input) % (fake->used / V8_WORD));
}

static void damage(const FakeV8 *fake, Cursor *input)
{
    uint64_t *word = fake_field(take_object(fake, input), 0);
    uint8_t kind = cursor_u8(input) % 3;
    *word = kind == 0 ? take_object(fake, input) : kind == 1 ? fake_smi(cursor_u8(input)) : cursor_u64(input);
}

static void check(const V8Function *function)
{
    if (function && (!*function->name || !g_utf8_validate(function->name, -1, NULL) || !*function->file))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    static FakeV8 *fake;
    fake = fake ?: fake_v8_new();
    fake_v8_reset(fake, cursor_u8(&input) & 1);
    uint64_t script = fake_script(fake, 1, "file:///shop.js", "f\r\ng\nh"), source = *fake_field(script, 1);
    uint64_t slice = FAKE_OBJECT(fake, FAKE_SLICED, fake_smi(3), source, fake_smi(1));
    *fake_field(script, 1) = FAKE_OBJECT(fake, FAKE_JOINED, fake_smi(9), slice, source);
    uint64_t outer = fake_shared(fake, script, "outer", 3);
    uint64_t code = fake_optimised(fake, outer, fake_shared(fake, script, "", 7));
    V8FrameWords words = {.closure = fake_closure(fake, outer, script), .bytecode = *fake_field(outer, 1)};
    V8Functions *functions = v8_functions_new(&fake->heap);
    V8Codes *codes = v8_codes_new(&fake->heap, functions);

    /* In two rounds, so that what was cached in the first is wrong in the second. */
    const size_t left_after[] = {size / 2, 0};
    for (size_t round = 0; round < G_N_ELEMENTS(left_after); round++) {
        while (input.left > left_after[round] && !input.failed)
            damage(fake, &input);
        V8Object shared;
        if (v8_closure_read(&fake->heap, words, &shared) != V8_CLOSURE_UNREAD)
            check(v8_functions_get(functions, &shared));
        const GArray *calls = v8_codes_at(codes, code + FAKE_V8_CODE_SIZE / 3).calls;
        for (guint i = 0; calls && i < calls->len; i++)
            check(&g_array_index(calls, V8Function, i));
    }
    v8_codes_free(codes);
    v8_functions_free(functions);
    return 0;
}
