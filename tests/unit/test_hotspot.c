/* The reader of HotSpot, on a made-up one. */
#include "runtime/hotspot/frame_edges.h"
#include "runtime/hotspot/locks.h"
#include "tests/unit/fake_jvm.h"
#include "tests/unit/unit.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1)

static FakeJvm *started_jvm(void)
{
    FakeJvm *fake = fake_jvm_new();
    assert_true(jvm_start(&fake->jvm));
    return fake;
}

/* Moves the frame to its caller, and checks its calls. */
static void assert_step(FakeJvm *fake, StepFrame *frame, const char *expected)
{
    StackMemory stack = {.space = fake->jvm.vm.space, .copy = &(StackCopy){0}};
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(ScriptFrame));
    StepFrame caller = {0};
    assert_int_equal(java_frames_walk(&fake->jvm, &stack, frame, &caller, &(FrameReading){.calls = calls}),
                     STEP_DONE);
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < calls->len; i++) {
        const ScriptFrame *call = &g_array_index(calls, ScriptFrame, i);
        assert_string_equal(call->file, "shop/Shop.java");
        g_string_append_printf(text, "%s%s:%u", i ? " " : "", call->function, call->line);
    }
    assert_string_equal(text->str, expected);
    *frame = caller;
}

TEST(a_compiled_frame_has_its_inlined_methods_and_leads_to_an_interpreted_one)
{
    g_autoptr(FakeJvm) fake = started_jvm();
    StepFrame frame = fake_jvm_frame(fake->compiled_pc, fake->stack);
    assert_step(fake, &frame, "shop.Shop.pay:1 shop.Shop.serve:3");
    assert_step(fake, &frame, "shop.Shop.main:3");
    assert_int_equal(frame.pc_slot, fake->interpreted_fp + 8);
}

TEST(a_frame_of_discarded_code_is_named_by_its_original_address)
{
    g_autoptr(FakeJvm) fake = started_jvm();
    fake_jvm_put(fake, fake->stack + FAKE_ORIGINAL_PC_OFFSET, fake->compiled_pc);
    StepFrame frame = fake_jvm_frame(fake->deopt_handler, fake->stack);
    assert_step(fake, &frame, "shop.Shop.pay:1 shop.Shop.serve:3");
}

TEST(the_anchor_supplies_a_missing_frame_pointer)
{
    g_autoptr(FakeJvm) fake = started_jvm();
    uint64_t anchor = vm_address(&fake->jvm.vm, fake->waiter, THREAD_ANCHOR);
    fake_jvm_set(fake, anchor, ANCHOR_SP, fake->stack);
    fake_jvm_set(fake, anchor, ANCHOR_FP, fake->interpreted_fp);
    fake_jvm_set(fake, 0, VM_THREAD_COUNT, 2);
    StepFrame frame = fake_jvm_frame(fake->interpreter_pc, fake->stack);
    assert_step(fake, &frame, "shop.Shop.main:3");
}

static void assert_held(FakeJvm *fake, const char *expected, pid_t holder)
{
    ScriptLock lock;
    g_autofree char *name = NULL;
    assert_true(java_locks_explain(&fake->jvm, java_threads_with_tid(fake->jvm.threads, FAKE_WAITER_TID),
                                   &lock, &name));
    assert_string_equal(name, expected);
    assert_int_equal(lock.holder, holder);
}

TEST(owners_are_found_and_never_guessed)
{
    g_autoptr(FakeJvm) fake = started_jvm();
    assert_held(fake, "monitor", FAKE_OWNER_TID);
    fake_jvm_set(fake, vm_get(&fake->jvm.vm, fake->waiter, THREAD_PENDING_MONITOR), MONITOR_OWNER,
                 fake->main);
    assert_held(fake, "monitor", 0);
    fake_jvm_set(fake, fake->waiter, THREAD_PENDING_MONITOR, 0);
    assert_held(fake, "AbstractOwnableSynchronizer", FAKE_OWNER_TID);
}

TEST(bytecode_that_waits_for_no_lock_has_been_stopped)
{
    g_autoptr(FakeJvm) fake = started_jvm();
    uint64_t anchor = vm_address(&fake->jvm.vm, fake->waiter, THREAD_ANCHOR);
    fake_jvm_set(fake, fake->waiter, THREAD_PENDING_MONITOR, 0);
    fake_jvm_set(fake, fake->waiter, THREAD_OBJECT, 0);
    fake_jvm_set(fake, anchor, ANCHOR_SP, fake->stack);
    fake_jvm_set(fake, anchor, ANCHOR_PC, fake->compiled_pc);
    assert_held(fake, "the JVM", 0);
    fake_jvm_set(fake, fake_jvm_set(fake, 0, VM_HEAP, fake_jvm_struct(fake)), HEAP_IS_COLLECTING, true);
    assert_held(fake, "the garbage collector", 0);
    fake_jvm_set(fake, fake->waiter, THREAD_WAITING_MONITOR, fake_jvm_struct(fake));
    assert_held(fake, "class being loaded or initialised", 0);
}

TEST(a_line_table_may_jump_and_go_back)
{
    /* Line 100 from index 0, 101 from 10, and 99 from 4. */
    static const char old[] = "\xff\x00\xc8\x00\x51\xff\x0b\x03\x00",
                      new[] = "\xff\x01\xc9\x01\x51\xff\x0c\x04\x00";
    static const uint32_t lines[] = {100, 100, 100, 100, 99, 99, 99, 99, 99, 99, 101, 101};
    for (uint32_t index = 0; index < G_N_ELEMENTS(lines); index++) {
        assert_int_equal(java_line_at(BYTES(old), false, index), lines[index]);
        assert_int_equal(java_line_at(BYTES(new), true, index), lines[index]);
    }
    assert_int_equal(java_line_at(cursor_over(old, 5), false, 11), 0);
}

static void assert_edge(Cursor code, uint64_t prologue_left, uint64_t depth, bool has_saved_fp)
{
    FrameEdge edge;
    assert_true(frame_edge_find(code, 48, prologue_left, &edge));
    assert_int_equal(edge.depth, depth);
    assert_int_equal(edge.has_saved_fp, has_saved_fp);
}

TEST(the_next_instruction_tells_how_much_of_a_frame_there_is)
{
    assert_edge(BYTES("\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec\x20"), 12, 0, false);
    assert_edge(BYTES("\x48\x83\xec\x20"), 4, 8, false);
    assert_edge(BYTES("\x48\x81\xec\x28\x00\x00\x00\x48\x89\x6c\x24\x20"), 12, 0, false);
    assert_edge(BYTES("\x48\x89\x6c\x24\x20"), 5, 40, false);
    assert_edge(BYTES("\x5d\xc3"), 0, 8, true);
    assert_edge(BYTES("\x0f\x87\x01\x00\x00\x00\xc3"), 0, 0, false);
    assert_false(frame_edge_find(BYTES("\x48\x83\xc4\x20\x5d"), 48, 0, &(FrameEdge){0}));
}

TEST(names_lose_what_differs_from_run_to_run)
{
    char lambda[] = "a/B$$Lambda$7+0x00007f00", form[] = "java/lang/invoke/LambdaForm$MH/0x0000000800c0";
    java_class_name_tidy(lambda);
    java_class_name_tidy(form);
    assert_string_equal(lambda, "a.B$$Lambda");
    assert_string_equal(form, "java.lang.invoke.LambdaForm$MH");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compiled_frame_has_its_inlined_methods_and_leads_to_an_interpreted_one),
        cmocka_unit_test(a_frame_of_discarded_code_is_named_by_its_original_address),
        cmocka_unit_test(the_anchor_supplies_a_missing_frame_pointer),
        cmocka_unit_test(owners_are_found_and_never_guessed),
        cmocka_unit_test(bytecode_that_waits_for_no_lock_has_been_stopped),
        cmocka_unit_test(a_line_table_may_jump_and_go_back),
        cmocka_unit_test(the_next_instruction_tells_how_much_of_a_frame_there_is),
        cmocka_unit_test(names_lose_what_differs_from_run_to_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
