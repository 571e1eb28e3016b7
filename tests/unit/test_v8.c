#include "runtime/v8/closures.h"
#include "runtime/v8/codes.h"
#include "runtime/v8/strings.h"
#include "tests/unit/fake_v8.h"
#include "tests/unit/unit.h"

static void assert_text(FakeV8 *fake, uint64_t string, const char *expected)
{
    g_autofree char *text = v8_string_text(&fake->heap, string);
    assert_string_equal(text ?: "(unread)", expected);
}

static void assert_function(FakeV8 *fake, V8Functions *functions, uint64_t pointer, const char *expected)
{
    V8Object shared;
    assert_true(v8_read(&fake->heap, pointer, FAKE_SHARED, &shared));
    const V8Function *function = v8_functions_get(functions, &shared);
    g_autofree char *text =
        function ? g_strdup_printf("%s %s:%u", function->name, function->file, function->line) : NULL;
    assert_string_equal(text ?: "(unread)", expected);
}

static void assert_calls(V8Codes *codes, uint64_t address, const char *expected)
{
    const GArray *calls = v8_codes_at(codes, address).calls;
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; calls && i < calls->len; i++)
        g_string_append_printf(text, "%s ", g_array_index(calls, V8Function, i).name);
    assert_string_equal(text->str, expected);
}

TEST(strings_of_every_shape_are_read)
{
    g_autoptr(FakeV8) fake = fake_v8_new();
    const char *outside = "shop", *resource[] = {NULL, outside};
    uint64_t latin = fake_string(fake, "caf\xe9"), wide = fake_sequence(fake, FAKE_TWO_BYTE, 3, u"名😀", 6);
    uint64_t joined = FAKE_OBJECT(fake, FAKE_JOINED, fake_smi(7), latin, wide);
    assert_text(fake, joined, "café名😀");
    assert_text(fake, FAKE_OBJECT(fake, FAKE_SLICED, fake_smi(3), joined, fake_smi(2)), "fé名");
    assert_text(fake, FAKE_OBJECT(fake, FAKE_FORWARDED, fake_smi(4), latin), "café");
    assert_text(fake, FAKE_OBJECT(fake, FAKE_EXTERNAL, fake_smi(4), 0, (uintptr_t)outside), "shop");
    assert_text(fake, FAKE_OBJECT(fake, FAKE_UNCACHED, fake_smi(4), (uintptr_t)resource), "shop");
}

TEST(a_string_that_does_not_add_up_is_refused)
{
    g_autoptr(FakeV8) fake = fake_v8_new();
    assert_text(fake, FAKE_OBJECT(fake, FAKE_SLICED, fake_smi(3), fake_string(fake, "shop"), fake_smi(2)),
                "(unread)");
    assert_text(fake, FAKE_OBJECT(fake, FAKE_ARRAY, fake_smi(1), 'x'), "(unread)");
    uint64_t circle = FAKE_OBJECT(fake, FAKE_FORWARDED, fake_smi(1), 0);
    *fake_field(circle, 2) = circle;
    assert_text(fake, circle, "(unread)");
}

TEST(an_anonymous_function_is_not_named_after_a_local)
{
    for (int has_later_scopes = 0; has_later_scopes < 2; has_later_scopes++) {
        g_autoptr(FakeV8) fake = fake_v8_new();
        fake_v8_reset(fake, has_later_scopes);
        V8Functions *functions = v8_functions_new(&fake->heap);
        uint64_t script = fake_script(fake, 1, "file:///my%20shop.mjs", "a\r\nb\rc\nd");
        assert_function(fake, functions, fake_shared(fake, script, "pay", 3), "pay /my shop.mjs:2");
        assert_function(fake, functions, fake_shared(fake, script, "", 7), "<anonymous:4> /my shop.mjs:4");
        v8_functions_free(functions);
    }
}

TEST(lines_are_counted_far_into_a_source)
{
    g_autoptr(FakeV8) fake = fake_v8_new();
    V8Functions *functions = v8_functions_new(&fake->heap);
    g_autoptr(GString) source = g_string_new("");
    for (int i = 0; i < 8000; i++)
        g_string_append(source, "f()\r\n"); /* one pair is split between blocks */
    uint64_t script = fake_script(fake, 1, "/shop.js", source->str);
    assert_function(fake, functions, fake_shared(fake, script, "last", 5 * 7999), "last /shop.js:8000");
    assert_function(fake, functions, fake_shared(fake, script, "early", 5 * 4000), "early /shop.js:4001");
    v8_functions_free(functions);
}

TEST(a_successor_at_the_same_addresses_gets_its_own_name)
{
    g_autoptr(FakeV8) fake = fake_v8_new();
    V8Functions *functions = v8_functions_new(&fake->heap);
    fake_shared(fake, fake_script(fake, 0, "", ""), "", 0); /* makes the maps */
    size_t used = fake->used;
    uint64_t shared = fake_shared(fake, fake_script(fake, 1, "/a.js", "\n f"), "old", 2);
    assert_function(fake, functions, shared, "old /a.js:2");
    fake->used = used;
    assert_int_equal(fake_shared(fake, fake_script(fake, 2, "/b.js", "\n\nf"), "new", 2), shared);
    assert_function(fake, functions, shared, "new /b.js:3");
    v8_functions_free(functions);
}

TEST(a_closure_counts_only_if_its_frame_agrees)
{
    g_autoptr(FakeV8) fake = fake_v8_new();
    uint64_t script = fake_script(fake, 1, "/shop.js", "f"), context = FAKE_OBJECT(fake, FAKE_ARRAY, 0);
    uint64_t own = fake_shared(fake, script, "own", 0), other = fake_shared(fake, script, "other", 0);
    V8FrameWords words = {
        .closure = fake_closure(fake, own, context), .context = context, .bytecode = *fake_field(own, 1)};
    V8Object shared;
    assert_int_equal(v8_closure_read(&fake->heap, words, &shared), V8_CLOSURE_HAS_BYTECODE);

    *fake_field(words.closure, 4) = other;
    assert_int_equal(v8_closure_read(&fake->heap, words, &shared), V8_CLOSURE_UNPROVEN);

    *fake_field(words.closure, 0) = fake_closure(fake, own, context) - 1; /* moved */
    assert_int_equal(v8_closure_read(&fake->heap, words, &shared), V8_CLOSURE_HAS_BYTECODE);
    assert_int_equal(shared.pointer, own);

    *fake_field(own, 1) = FAKE_OBJECT(fake, FAKE_BYTECODE, 0);
    *fake_field(words.bytecode, 0) = *fake_field(own, 1) - 1; /* and so is the bytecode */
    assert_int_equal(v8_closure_read(&fake->heap, words, &shared), V8_CLOSURE_HAS_BYTECODE);
}

TEST(optimised_code_gives_the_functions_that_are_inlined_at_each_address)
{
    g_autoptr(FakeV8) fake = fake_v8_new();
    V8Functions *functions = v8_functions_new(&fake->heap);
    V8Codes *codes = v8_codes_new(&fake->heap, functions);
    uint64_t script = fake_script(fake, 1, "/shop.js", "f");
    uint64_t start =
        fake_optimised(fake, fake_shared(fake, script, "outer", 0), fake_shared(fake, script, "inner", 0));
    assert_calls(codes, start + 15, "outer ");
    assert_calls(codes, start + 16, "inner outer ");
    assert_calls(codes, start + 31, "inner outer ");
    assert_calls(codes, start + 32, "outer ");
    assert_calls(codes, start + FAKE_V8_CODE_SIZE, "");
    *fake_field(start + 1 - V8_ARRAY_HEADER_SIZE, 0) = fake_map(fake, FAKE_ARRAY); /* the code is freed */
    assert_calls(codes, start + 16, "");
    v8_codes_free(codes);
    v8_functions_free(functions);
}

TEST(an_unknown_build_gets_a_note)
{
    V8Layout layout = {.version = 904};
    void *reader = v8_runtime.interpreter->open(&layout, NULL, 0);
    assert_non_null(strstr(v8_runtime.interpreter->note(reader), "this build of V8 9.4 is unknown"));
    v8_runtime.interpreter->close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_of_every_shape_are_read),
        cmocka_unit_test(a_string_that_does_not_add_up_is_refused),
        cmocka_unit_test(an_anonymous_function_is_not_named_after_a_local),
        cmocka_unit_test(lines_are_counted_far_into_a_source),
        cmocka_unit_test(a_successor_at_the_same_addresses_gets_its_own_name),
        cmocka_unit_test(a_closure_counts_only_if_its_frame_agrees),
        cmocka_unit_test(optimised_code_gives_the_functions_that_are_inlined_at_each_address),
        cmocka_unit_test(an_unknown_build_gets_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
