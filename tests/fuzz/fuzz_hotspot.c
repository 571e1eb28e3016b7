/* What runtime/hotspot/ reads of a process. The input damages a sound JVM, word by word. */
#include "runtime/hotspot/frame_edges.h"
#include "runtime/hotspot/locks.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/runtimes.h"
#include "tests/unit/fake_jvm.h"

enum {
    MAX_STEPS = 4
};

static uint64_t take_address(const FakeJvm *fake, Cursor *input)
{
    return fake->words[cursor_u8(input) % fake->word_count];
}

static uint64_t take_value(const FakeJvm *fake, Cursor *input)
{
    switch (cursor_u8(input) % 4) {
    case 0:
        return take_address(fake, input);
    case 1:
        return vm_word(&fake->jvm.vm, take_address(fake, input));
    case 2:
        return cursor_u8(input);
    default:
        return cursor_u64(input);
    }
}

static void damage(const FakeJvm *fake, Cursor *input, size_t until_left)
{
    while (input->left > until_left && !input->failed) {
        uint64_t address = take_address(fake, input), value = take_value(fake, input);
        memcpy((void *)address, &value, sizeof value);
    }
}

static void walk(FakeJvm *fake, StepFrame frame)
{
    StackMemory stack = {.space = fake->jvm.vm.space, .copy = &(StackCopy){0}};
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        g_autoptr(GArray) calls = g_array_new(false, false, sizeof(ScriptFrame));
        StepFrame caller = {0};
        StepResult result =
            java_frames_walk(&fake->jvm, &stack, &frame, &caller, &(FrameReading){.calls = calls});
        fuzz_check_names(calls);
        if (result != STEP_DONE)
            return;
        frame = caller;
    }
}

static void read_some(FakeJvm *fake, StepFrame frame, uint64_t object, bool walks)
{
    if (walks) {
        walk(fake, frame);
        return;
    }
    g_free(java_objects_text(fake->jvm.objects, object));
    uint64_t thread = java_threads_with_tid(fake->jvm.threads, FAKE_WAITER_TID);
    g_autofree char *name = NULL;
    if (thread)
        java_locks_explain(&fake->jvm, thread, &(ScriptLock){0}, &name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    java_line_at(input, size % 2, size);
    frame_edge_find(input, FAKE_FRAME_SIZE, size, &(FrameEdge){0});

    static FakeJvm *fake; /* opening its memory takes longer than all the rest */
    fake = fake ?: fake_jvm_new();
    fake_jvm_reset(fake);
    uint8_t choices = cursor_u8(&input);
    StepFrame frame =
        fake_jvm_frame(choices & 1 ? fake->interpreter_pc : fake->compiled_pc - (choices >> 3), fake->stack);
    frame.interrupted = choices & 2;
    if (choices & 4)
        registers_set(&frame.registers, RBP, fake->interpreted_fp);
    registers_set(&frame.registers, R13, take_value(fake, &input));
    uint64_t object = take_value(fake, &input), tables[VM_TABLE_SYMBOL_COUNT];
    for (size_t i = 0; i < VM_TABLE_SYMBOL_COUNT; i++)
        tables[i] = fake->words[(choices + i) % fake->word_count];

    /* In two rounds, so that what was cached in the first is wrong in the second. */
    damage(fake, &input, size / 2);
    if (size % 16 == 15) /* it is slow */
        vm_read_tables(&(Vm){.space = fake->jvm.vm.space}, tables);
    if (!jvm_start(&fake->jvm))
        return 0;
    read_some(fake, frame, object, size % 2);
    damage(fake, &input, 0);
    read_some(fake, frame, object, size % 2);
    return 0;
}
