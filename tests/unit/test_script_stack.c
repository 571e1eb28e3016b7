/* How interpreted frames are paired with a native stack. */
#include "tests/unit/unit.h"
#include "unwind/target/module_private.h"
#include "unwind/walk/script_stack.h"

#include <stdlib.h>

enum {
    EVALUATOR = 1,
    STACK_TOP = 1000,
    FRAME_SIZE = 100,
};

static bool is_evaluator(G_GNUC_UNUSED const void *state, uint64_t address)
{
    return address == EVALUATOR;
}

static const InterpreterType interpreter_type = {.language = "toy", .is_evaluator = is_evaluator};
static const RuntimeType runtime = {.interpreter = &interpreter_type};
static CodeModule interpreter = {.references = 1, .runtime = &runtime};
static CodeModule library = {.references = 1};

/* Outermost first: E is the evaluator, i other code of the interpreter, and l a library. The first frame has
 * the addresses from 900 up, the second from 800. */
static CallStack *native_stack(const char *letters, BacktraceEnd end)
{
    BacktraceFrame frames[STACK_TOP / FRAME_SIZE];
    size_t count = strlen(letters);
    for (size_t i = 0; i < count; i++)
        frames[count - 1 - i] = (BacktraceFrame){
            .code = {.module = letters[i] == 'l' ? &library : &interpreter, .address = letters[i] == 'E'},
            .sp = STACK_TOP - FRAME_SIZE * (i + 1)};
    return call_stack_new(frames, count, end);
}

/* Outermost first: "main:3@850 parse:7", where @ begins a run. */
static ScriptStack *script_of(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    size_t count = g_strv_length(words);
    g_autofree ScriptFrame *frames = g_new(ScriptFrame, count);
    for (size_t i = 0; i < count; i++) {
        char *colon = strchr(words[i], ':'), *at = strchr(words[i], '@');
        char *name = g_ref_string_new_len(words[i], colon - words[i]);
        frames[count - 1 - i] = (ScriptFrame){.function = name,
                                              .file = name,
                                              .line = strtoul(colon + 1, NULL, 10),
                                              .begins_run = at != NULL,
                                              .stack_address = at ? strtoul(at + 1, NULL, 10) : 0};
    }
    ScriptStack *script = script_stack_new(&interpreter, frames, count, SCRIPT_WHOLE);
    for (size_t i = 0; i < count; i++)
        g_ref_string_release(frames[i].function);
    return script;
}

/* The two merged, outermost first, with a ? after each frame that is not certain to belong there. */
static void assert_merged(const ScriptStack *script, const char *letters, BacktraceEnd end,
                          const char *expected)
{
    g_autoptr(CallStack) native = native_stack(letters, end);
    size_t left = script->count;
    g_autofree size_t *hosts = g_new(size_t, left);
    size_t unsure = left - script_stack_place(script, native, hosts);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t host = native->count + 1; host-- > 0;) {
        if (host < native->count)
            g_string_append_printf(text, " %c", letters[native->count - 1 - host]);
        for (; left > 0 && hosts[left - 1] == host; left--)
            g_string_append_printf(text, " %s:%u%s", script->frames[left - 1].function,
                                   script->frames[left - 1].line, left <= unsure ? "?" : "");
    }
    assert_string_equal(text->str + 1, expected);
}

static void assert_placed(const char *frames, const char *letters, BacktraceEnd end, const char *expected)
{
    g_autoptr(ScriptStack) script = script_of(frames);
    assert_merged(script, letters, end, expected);
}

TEST(a_run_follows_the_native_frame_that_holds_its_address)
{
    assert_placed("main:1@850 sort:2 key:3@550", "lEliEl", BACKTRACE_COMPLETE,
                  "l E main:1 sort:2 l i E key:3 l");
}

TEST(runs_without_addresses_follow_the_evaluators_in_order)
{
    assert_placed("main:1@0 key:3@0", "lEiEl", BACKTRACE_COMPLETE, "l E main:1 i E key:3 l");
}

TEST(runs_beyond_a_cut_native_stack_come_first)
{
    assert_placed("main:1@5000 key:3@850", "iEl", BACKTRACE_BROKEN, "main:1 i E key:3 l");
    assert_placed("main:1@0 key:3@0", "iEl", BACKTRACE_BROKEN, "main:1 i E key:3 l");
    assert_placed("main:1@5000 key:3@850", "", BACKTRACE_BROKEN, "main:1 key:3");
}

TEST(a_run_that_fits_no_frame_of_the_interpreter_is_not_certain)
{
    assert_placed("main:1@850 key:3@750", "lEl", BACKTRACE_COMPLETE, "l E main:1 key:3? l");
    assert_placed("main:1@0 key:3@0", "lEl", BACKTRACE_COMPLETE, "l E main:1 key:3? l");
}

static void assert_confirmed(const char *before_text, const char *after_text, const char *expected)
{
    g_autoptr(ScriptStack) before = script_of(before_text);
    g_autoptr(ScriptStack) after = script_of(after_text);
    g_autoptr(ScriptStack) script = script_stack_confirmed(before, after);
    assert_merged(script, "lEiEi", BACKTRACE_COMPLETE, expected);
}

TEST(frames_that_stayed_put_are_paired)
{
    assert_confirmed("main:1@850 pack:5@650", "main:1@850 pack:5@650", "l E main:1 i E pack:5 i");
}

TEST(frames_that_changed_are_kept_but_not_paired)
{
    assert_confirmed("main:1@850 pack:5@650", "main:1@850 pack:6@650", "l E main:1 pack:5? i E i");
    assert_confirmed("main:1@850 pack:5@650", "main:1@850 send:5@650", "l E main:1 pack:5? i E i");
    assert_confirmed("main:1@850 pack:5@650", "main:2@850 pack:5@650", "l E main:1? pack:5? i E i");
    assert_confirmed("main:1@850", "main:1@850 pack:5@650", "l E main:1? i E i");
    assert_confirmed("main:1@850", "", "l E main:1? i E i");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_follows_the_native_frame_that_holds_its_address),
        cmocka_unit_test(runs_without_addresses_follow_the_evaluators_in_order),
        cmocka_unit_test(runs_beyond_a_cut_native_stack_come_first),
        cmocka_unit_test(a_run_that_fits_no_frame_of_the_interpreter_is_not_certain),
        cmocka_unit_test(frames_that_stayed_put_are_paired),
        cmocka_unit_test(frames_that_changed_are_kept_but_not_paired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
