/* Everything in runtime/php/ that reads a process. The input damages a sound interpreter, word by word. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_php.h"

#include <stdlib.h>

static uint64_t take_address(const FakePhp *fake, Cursor *input)
{
    return (uintptr_t)fake->memory + sizeof(uint64_t) * (cursor_u8(input) % (fake->used / sizeof(uint64_t)));
}

static void damage(const FakePhp *fake, Cursor *input)
{
    uint64_t address = take_address(fake, input);
    uint8_t kind = cursor_u8(input) % 3;
    fake_put(address,
             kind == 0   ? take_address(fake, input)
             : kind == 1 ? cursor_u8(input)
                         : cursor_u64(input),
             8);
}

static void read_all(const FakePhp *fake, bool is_still)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
    bool has_frames = fake_php_read(fake, is_still, frames) != SCRIPT_NONE;
    if (has_frames != (frames->len > 0))
        abort();
    for (size_t i = 0; i < frames->len; i++) {
        const ScriptFrame *frame = &g_array_index(frames, ScriptFrame, i);
        if (g_ref_string_length(frame->function) != strlen(frame->function) ||
            g_ref_string_length(frame->file) != strlen(frame->file))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    g_auto(FakePhp) fake =
        fake_php_new(&fake_php_layouts[cursor_u8(&input) % G_N_ELEMENTS(fake_php_layouts)]);
    /* In two rounds, so that what was cached in the first is wrong in the second. */
    while (input.left > size / 2 && !input.failed)
        damage(&fake, &input);
    read_all(&fake, true);
    while (input.left > 0 && !input.failed)
        damage(&fake, &input);
    read_all(&fake, false);
    return 0;
}
