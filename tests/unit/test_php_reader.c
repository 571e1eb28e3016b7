#include "tests/unit/fake_php.h"
#include "tests/unit/unit.h"

static const PhpLayout *const layout = &fake_php_layouts[0];

static void assert_frames(const FakePhp *fake, bool is_still, ScriptExtent extent, const char *expected)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
    assert_int_equal(fake_php_read(fake, is_still, frames), extent);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < frames->len; i++) {
        const ScriptFrame *frame = &g_array_index(frames, ScriptFrame, i);
        g_string_append_printf(text, "%s%s:%u", i ? " < " : "", frame->function, frame->line);
    }
    assert_string_equal(text->str, expected);
}

TEST(every_version_gives_its_frames)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fake_php_layouts); i++) {
        g_auto(FakePhp) fake = fake_php_new(&fake_php_layouts[i]);
        assert_frames(&fake, true, SCRIPT_WHOLE, "flock:0 < Cart::total:12 < {main}:30");
        assert_frames(&fake, false, SCRIPT_WHOLE, "flock:0 < Cart::total:12 < {main}:30");
    }
}

TEST(the_next_request_has_its_own_names_at_the_same_addresses)
{
    g_auto(FakePhp) fake = fake_php_new(layout);
    assert_frames(&fake, true, SCRIPT_WHOLE, "flock:0 < Cart::total:12 < {main}:30");
    fake_put(fake.method_name + layout->string_text, 'T', 1);
    assert_frames(&fake, true, SCRIPT_WHOLE, "flock:0 < Cart::Total:12 < {main}:30");
}

TEST(a_frame_whose_call_is_over_has_no_line)
{
    g_auto(FakePhp) fake = fake_php_new(layout);
    fake_php_set_top(&fake, fake.total);
    assert_frames(&fake, false, SCRIPT_WHOLE, "Cart::total:0 < {main}:30");
}

TEST(the_innermost_frame_has_a_line_only_where_it_can_block)
{
    const uint8_t add = 1, echo = 136;
    g_auto(FakePhp) fake = fake_php_new(layout);
    fake_php_set_top(&fake, fake.total);
    uint8_t *instruction = *(uint8_t **)(fake.total + layout->frame_instruction);
    instruction[layout->instruction_opcode] = add;
    assert_frames(&fake, true, SCRIPT_WHOLE, "Cart::total:0 < {main}:30");
    instruction[layout->instruction_opcode] = echo;
    assert_frames(&fake, true, SCRIPT_WHOLE, "Cart::total:12 < {main}:30");
    assert_frames(&fake, false, SCRIPT_WHOLE, "Cart::total:0 < {main}:30");
}

TEST(a_leftover_frame_is_not_put_under_one_that_has_yet_to_call)
{
    g_auto(FakePhp) fake = fake_php_new(layout);
    fake_put(fake.total + layout->frame_instruction, fake.main, 8);
    assert_frames(&fake, false, SCRIPT_OUTER, "Cart::total:0 < {main}:30");
}

TEST(a_pointer_whose_low_bits_fit_is_not_taken_for_a_string)
{
    g_auto(FakePhp) fake = fake_php_new(layout);
    fake_put(fake.method_name, 0x7fc666e5d030, 8);
    assert_frames(&fake, true, SCRIPT_OUTER, "{main}:30");
}

TEST(a_circle_of_frames_gives_none_and_a_note)
{
    g_auto(FakePhp) fake = fake_php_new(layout);
    fake_put(fake.main + layout->frame_caller, fake.total, 8);
    assert_frames(&fake, true, SCRIPT_NONE, "");
    assert_contains(php_runtime.interpreter->note(fake.reader) ?: "", "not laid out as");
}

TEST(a_worker_between_requests_and_an_extensions_thread_have_no_frames_and_no_note)
{
    g_auto(FakePhp) fake = fake_php_new(layout);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
    ScriptThread other = {.pid = FAKE_PHP_PID, .tid = FAKE_PHP_PID + 1, .is_still = true};
    assert_int_equal(php_runtime.interpreter->read_frames(fake.reader, other, frames), SCRIPT_NONE);
    fake_php_set_top(&fake, 0);
    assert_frames(&fake, true, SCRIPT_NONE, "");
    assert_null(php_runtime.interpreter->note(fake.reader));
}

TEST(a_thread_safe_build_gives_no_frames_and_a_note)
{
    FakePhp fake = {.reader = php_runtime.interpreter->open(&(PhpBinary){0}, fake_own_space(), 0)};
    assert_frames(&fake, true, SCRIPT_NONE, "");
    assert_contains(php_runtime.interpreter->note(fake.reader) ?: "", "thread-safe");
    fake_php_clear(&fake);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_gives_its_frames),
        cmocka_unit_test(the_next_request_has_its_own_names_at_the_same_addresses),
        cmocka_unit_test(a_frame_whose_call_is_over_has_no_line),
        cmocka_unit_test(the_innermost_frame_has_a_line_only_where_it_can_block),
        cmocka_unit_test(a_leftover_frame_is_not_put_under_one_that_has_yet_to_call),
        cmocka_unit_test(a_pointer_whose_low_bits_fit_is_not_taken_for_a_string),
        cmocka_unit_test(a_circle_of_frames_gives_none_and_a_note),
        cmocka_unit_test(a_worker_between_requests_and_an_extensions_thread_have_no_frames_and_no_note),
        cmocka_unit_test(a_thread_safe_build_gives_no_frames_and_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
