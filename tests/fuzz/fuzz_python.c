/* Everything in runtime/python/ that reads a process. The input damages a sound interpreter, word by word. */
#include "runtime/python/line_table.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/runtimes.h"
#include "tests/unit/fake_asyncio.h"

#include <stdlib.h>

enum {
    DAMAGED_WORDS = 1280, /* all but the end of the interpreter's state, which is mostly not read */
    TASK_WORDS = 1024,    /* the last, which are asyncio's */
    MOST_SLOTS = 8,
};

static uint64_t take_address(const void *data, Cursor *input)
{
    const FakePython *fake = data;
    size_t word = cursor_u16(input) % (DAMAGED_WORDS + TASK_WORDS);
    word += word < DAMAGED_WORDS
                ? 0
                : MAX(fake->used / sizeof(uint64_t), DAMAGED_WORDS + TASK_WORDS) - DAMAGED_WORDS - TASK_WORDS;
    return (uintptr_t)fake->memory + sizeof(uint64_t) * word;
}

static void read_all(const FakePython *fake, bool is_still, uint64_t word)
{
    const InterpreterType *type = python_runtime.interpreter;
    ScriptThread thread = {.tid = FAKE_TID, .is_still = is_still};
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
    bool has_frames = type->read_frames(fake->reader, thread, frames) != SCRIPT_NONE;
    if (has_frames != (frames->len > 0))
        abort();
    fuzz_check_names(frames);
    if (has_frames)
        g_free(type->thread_name(fake->reader, thread));
    type->note(fake->reader);
    ScriptLock lock;
    type->explain_futex(fake->reader, thread, fake->gil, word, &lock);
    type->explain_futex(fake->reader, thread, word, fake->outer, &lock);
}

static void read_tasks(void *reader)
{
    const TaskReaderType *type = python_runtime.tasks;
    size_t slots = type->count_slots(reader);
    for (size_t slot = 0; slot < MIN(slots, MOST_SLOTS); slot++) {
        g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
        SuspendedTask task = {.frames = frames, .descriptor = -1};
        if (type->read_slot(reader, slot, &task) && (frames->len == 0 || task.awaits > AWAITS_OUTPUT))
            abort();
    }
    type->note(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    g_auto(FakePython) fake = fake_python_new(&fake_layouts[cursor_u8(&input) % G_N_ELEMENTS(fake_layouts)]);
    bool has_tasks = cursor_u8(&input) % 4 == 3 && fake.layout->minor >= 11;
    if (has_tasks)
        fake_asyncio_add(&fake);
    uint64_t word = take_address(&fake, &input);
    python_line_at(fake.layout->minor, input, 1, size);
    /* In two rounds, so that what was cached in the first is wrong in the second. */
    while (input.left > size / 2 && !input.failed)
        fuzz_damage(take_address, &fake, &input);
    read_all(&fake, true, word);
    if (has_tasks)
        read_tasks(fake.reader);
    while (input.left > 0 && !input.failed)
        fuzz_damage(take_address, &fake, &input);
    read_all(&fake, false, word);
    if (has_tasks)
        read_tasks(fake.reader);
    return 0;
}
