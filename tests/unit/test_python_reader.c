#include "tests/unit/fake_python.h"
#include "tests/unit/unit.h"

static void assert_frames(FakePython *fake, bool is_still, ScriptExtent extent, const char *expected)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
    ScriptThread thread = {.tid = FAKE_TID, .is_still = is_still};
    assert_int_equal(python_runtime.interpreter->read_frames(fake->reader, thread, frames), extent);
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < frames->len; i++) {
        const ScriptFrame *frame = &g_array_index(frames, ScriptFrame, i);
        g_string_append_printf(text, "%s:%u ", frame->function, frame->line);
    }
    assert_string_equal(text->str, expected);
}

TEST(sound_frames_are_read_whole)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fake_layouts); i++) {
        g_auto(FakePython) fake = fake_python_new(&fake_layouts[i]);
        assert_frames(&fake, true, SCRIPT_WHOLE, "inner:20 _bootstrap:10 ");
        assert_frames(&fake, false, SCRIPT_WHOLE, "inner:20 _bootstrap:10 ");
        g_autofree char *name = python_runtime.interpreter->thread_name(fake.reader, (ScriptThread){0});
        assert_string_equal(name, "worker");
        assert_null(python_runtime.interpreter->note(fake.reader));
    }
}

TEST(a_frame_that_stands_outside_its_code_leaves_only_its_callers)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fake_layouts); i++) {
        g_auto(FakePython) fake = fake_python_new(&fake_layouts[i]);
        fake_put(fake.inner + fake.layout->at.frame_instruction, 5000, 8);
        assert_frames(&fake, true, SCRIPT_OUTER, "_bootstrap:10 ");
        assert_frames(&fake, false, SCRIPT_OUTER, "_bootstrap:10 ");
    }
}

TEST(a_frame_at_its_return_counts_only_in_a_thread_that_stands_still)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fake_layouts); i++) {
        g_auto(FakePython) fake = fake_python_new(&fake_layouts[i]);
        uint64_t bytecode = fake.inner_code + fake.layout->at.code_bytecode;
        if (fake.layout->minor < 11)
            bytecode = *(uint64_t *)bytecode + fake.layout->at.bytes_data;
        fake_put(bytecode, fake.layout->return_value, 1);
        assert_frames(&fake, true, SCRIPT_WHOLE, "inner:20 _bootstrap:10 ");
        assert_frames(&fake, false, SCRIPT_OUTER, "_bootstrap:10 ");
    }
}

TEST(a_circle_of_frames_gives_none)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fake_layouts); i++) {
        g_auto(FakePython) fake = fake_python_new(&fake_layouts[i]);
        fake_put(fake.outer + fake.layout->at.frame_caller, fake.inner, 8);
        assert_frames(&fake, true, SCRIPT_NONE, "");
        assert_frames(&fake, false, SCRIPT_NONE, "");
    }
}

TEST(frames_without_code_objects_get_a_note)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fake_layouts); i++) {
        g_auto(FakePython) fake = fake_python_new(&fake_layouts[i]);
        fake_put(fake.outer + fake.layout->at.frame_code, fake.state, 8);
        assert_frames(&fake, true, SCRIPT_NONE, "");
        assert_contains(python_runtime.interpreter->note(fake.reader) ?: "", "not laid out as");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_frames_are_read_whole),
        cmocka_unit_test(a_frame_that_stands_outside_its_code_leaves_only_its_callers),
        cmocka_unit_test(a_frame_at_its_return_counts_only_in_a_thread_that_stands_still),
        cmocka_unit_test(a_circle_of_frames_gives_none),
        cmocka_unit_test(frames_without_code_objects_get_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
