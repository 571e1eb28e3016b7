/* The reader of asyncio's tasks, on a made-up interpreter of each version. */
#include "tests/unit/fake_asyncio.h"
#include "tests/unit/unit.h"

/* "FUNCTION:LINE ... DESCRIPTOR", or empty if the one task is not taken to be suspended. */
static void assert_task(FakePython *fake, const char *expected)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
    SuspendedTask task = {.frames = frames, .descriptor = -1};
    g_autoptr(GString) text = g_string_new("");
    assert_int_equal(python_runtime.tasks->count_slots(fake->reader), 1);
    if (python_runtime.tasks->read_slot(fake->reader, 0, &task)) {
        for (size_t i = 0; i < frames->len; i++) {
            const ScriptFrame *frame = &g_array_index(frames, ScriptFrame, i);
            g_string_append_printf(text, "%s:%u ", frame->function, frame->line);
        }
        g_string_append_printf(text, "%d", task.descriptor);
    }
    assert_string_equal(text->str, expected);
}

TEST(only_a_task_that_awaits_a_pending_future_is_suspended)
{
    for (const PythonLayout *layout = fake_layouts; layout < fake_layouts + G_N_ELEMENTS(fake_layouts);
         layout++) {
        g_auto(FakePython) fake = fake_python_new(layout);
        assert_int_equal(python_runtime.tasks->count_slots(fake.reader), 0);
        if (layout->minor < 11)
            continue;
        FakeTask task = fake_asyncio_add(&fake);
        assert_task(&fake, "StreamReader._wait_for_data:30 ask:40 9");

        fake_put(task.coroutine + layout->at.generator_state, layout->awaiting_state + 1, 1);
        assert_task(&fake, "");
        fake_put(task.coroutine + layout->at.generator_state, layout->awaiting_state, 1);
        fake_put(task.future + layout->at.object_body + 8, 0, 8);
        assert_task(&fake, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_task_that_awaits_a_pending_future_is_suspended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
