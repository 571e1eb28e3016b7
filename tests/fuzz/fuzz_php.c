/* Everything in runtime/php/ that reads a process. The input damages a sound interpreter, word by word. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/runtimes.h"
#include "tests/unit/fake_php.h"

#include <stdlib.h>

static uint64_t take_address(const void *data, Cursor *input)
{
    const FakePhp *fake = data;
    return (uintptr_t)fake->memory + sizeof(uint64_t) * (cursor_u8(input) % (fake->used / sizeof(uint64_t)));
}

static void read_all(const FakePhp *fake, bool is_still)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
    bool has_frames = fake_php_read(fake, is_still, frames) != SCRIPT_NONE;
    if (has_frames != (frames->len > 0))
        abort();
    fuzz_check_names(frames);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    g_auto(FakePhp) fake =
        fake_php_new(&fake_php_layouts[cursor_u8(&input) % G_N_ELEMENTS(fake_php_layouts)]);
    /* In two rounds, so that what was cached in the first is wrong in the second. */
    while (input.left > size / 2 && !input.failed)
        fuzz_damage(take_address, &fake, &input);
    read_all(&fake, true);
    while (input.left > 0 && !input.failed)
        fuzz_damage(take_address, &fake, &input);
    read_all(&fake, false);
    return 0;
}
