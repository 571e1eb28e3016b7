#include "sampler/tasks/recent_stacks.h"
#include "tests/unit/unit.h"
#include "unwind/walk/frame_names.h"

enum {
    BASE = 0x7000,
    LEAF_PC = 0x111,
    INNER_CALL = 0x222,
    OUTER_CALL = 0x333,
    ROOT_CALL = 0x444
};

/* A thread that has been seen in a system call, three calls deep. */
static RecentStacks seen_in_call(void)
{
    const BacktraceFrame frames[] = {
        {.pc = LEAF_PC},
        {.pc = INNER_CALL, .pc_slot = BASE},
        {.pc = OUTER_CALL, .pc_slot = BASE + 8},
        {.pc = ROOT_CALL, .pc_slot = BASE + 16},
    };
    g_autoptr(CallStack) stack = call_stack_new(frames, G_N_ELEMENTS(frames), BACKTRACE_COMPLETE);
    RecentStacks recent = {0};
    recent_stacks_keep_call(&recent, BASE, stack);
    return recent;
}

#define MEMORY(...)                                                                                          \
    (&(StackCopy){BASE, (const uint8_t *)(const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})})

TEST(a_stack_is_recalled_only_with_all_its_return_addresses_in_place)
{
    RecentStacks recent = seen_in_call();
    assert_non_null(recent_stacks_call_in(&recent, MEMORY(INNER_CALL, OUTER_CALL, ROOT_CALL)));
    assert_null(recent_stacks_call_in(&recent, MEMORY(0x999, OUTER_CALL, ROOT_CALL)));
    assert_null(recent_stacks_call_in(&recent, MEMORY(INNER_CALL, 0x999, ROOT_CALL)));
    assert_null(recent_stacks_call_in(&recent, MEMORY(INNER_CALL, OUTER_CALL)));
    recent_stacks_clear(&recent);
}

TEST(known_registers_must_match_too)
{
    RecentStacks recent = seen_in_call();
    const StackCopy *memory = MEMORY(INNER_CALL, OUTER_CALL, ROOT_CALL);
    assert_non_null(recent_stacks_call_at(&recent, BASE, LEAF_PC, memory));
    assert_null(recent_stacks_call_at(&recent, BASE, LEAF_PC + 1, memory));
    assert_null(recent_stacks_call_at(&recent, BASE - 8, LEAF_PC, memory));
    recent_stacks_clear(&recent);
}

TEST(outer_frames_end_at_the_first_call_that_differs)
{
    RecentStacks recent = seen_in_call();
    g_autoptr(CallStack) outer = recent_stacks_outer_frames(&recent, MEMORY(INNER_CALL, 0x999, ROOT_CALL));
    assert_int_equal(outer->count, 1);
    assert_int_equal(outer->frames[0].pc, ROOT_CALL);
    assert_null(recent_stacks_outer_frames(&recent, MEMORY(INNER_CALL, OUTER_CALL, 0x999)));
    recent_stacks_clear(&recent);
}

TEST(an_unfinished_stack_is_not_kept)
{
    const BacktraceFrame frames[] = {{.pc = LEAF_PC}, {.pc = INNER_CALL, .pc_slot = BASE}};
    g_autoptr(CallStack) stack = call_stack_new(frames, G_N_ELEMENTS(frames), BACKTRACE_BROKEN);
    RecentStacks recent = {0};
    recent_stacks_keep_call(&recent, BASE, stack);
    assert_null(recent_stacks_call_in(&recent, MEMORY(INNER_CALL)));
}

TEST(a_thread_with_several_stacks_is_recalled_only_in_whole_calls)
{
    const BacktraceFrame frames[] = {{.pc = LEAF_PC}, {.pc = ROOT_CALL, .pc_slot = 2 * BASE}};
    g_autoptr(CallStack) coroutine = call_stack_new(frames, G_N_ELEMENTS(frames), BACKTRACE_COMPLETE);
    const StackCopy *memory = MEMORY(INNER_CALL, OUTER_CALL, ROOT_CALL);
    RecentStacks recent = seen_in_call();
    recent_stacks_keep_computation(&recent, coroutine);
    assert_null(recent_stacks_outer_frames(&recent, memory));
    assert_false(recent_stacks_rules_out(&recent, coroutine, memory));
    assert_non_null(recent_stacks_call_in(&recent, memory));
    recent_stacks_clear(&recent);
}

TEST(a_stack_is_not_recalled_when_the_same_address_runs_another_method)
{
    const uint64_t method = 0x555;
    char *name = g_ref_string_new("serve");
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(ScriptFrame));
    g_array_append_val(calls, ((ScriptFrame){.function = name, .file = name}));
    FrameReading reading = {.calls = calls, .witnesses = {{.slot = BASE + 8, .word = method}}};
    const BacktraceFrame frames[] = {
        {.pc = LEAF_PC},
        {.pc = INNER_CALL, .pc_slot = BASE, .names = frame_names_new("java", &reading)},
        {.pc = ROOT_CALL, .pc_slot = BASE + 16},
    };
    g_autoptr(CallStack) stack = call_stack_new(frames, G_N_ELEMENTS(frames), BACKTRACE_COMPLETE);
    frame_names_unref(frames[1].names);
    g_ref_string_release(name);
    RecentStacks recent = {0};
    recent_stacks_keep_call(&recent, BASE, stack);
    assert_non_null(recent_stacks_call_at(&recent, BASE, LEAF_PC, MEMORY(INNER_CALL, method, ROOT_CALL)));
    assert_null(recent_stacks_call_at(&recent, BASE, LEAF_PC, MEMORY(INNER_CALL, method + 8, ROOT_CALL)));
    recent_stacks_clear(&recent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_is_not_recalled_when_the_same_address_runs_another_method),
        cmocka_unit_test(a_stack_is_recalled_only_with_all_its_return_addresses_in_place),
        cmocka_unit_test(known_registers_must_match_too),
        cmocka_unit_test(outer_frames_end_at_the_first_call_that_differs),
        cmocka_unit_test(an_unfinished_stack_is_not_kept),
        cmocka_unit_test(a_thread_with_several_stacks_is_recalled_only_in_whole_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
