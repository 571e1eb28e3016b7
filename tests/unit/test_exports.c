/* Every export has the query's total, whatever the stream. tests/e2e/test_exports.py asks the real readers.
 */
#include "analysis/export/formats.h"
#include "base/cursor.h"
#include "tests/unit/event_log.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#include <json.h>
#include <stdlib.h>
#include <zlib.h>

enum {
    SEEDS = 60,
    MAX_PPROF_BYTES = 1 << 22,
};

/* Each reads an export of `size` bytes, and returns its total in nanoseconds. */
typedef uint64_t Summer(const char *bytes, size_t size);

/* Sums the numbers that the pattern's group finds. */
static uint64_t sum_matches(const char *text, const char *pattern)
{
    assert_true(g_utf8_validate(text, -1, NULL));
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    uint64_t sum = 0;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *number = g_match_info_fetch(match, 1);
        sum += strtoull(number, NULL, 10);
    }
    return sum;
}

static uint64_t sum_folded(const char *text, G_GNUC_UNUSED size_t size)
{
    return sum_matches(text, " (\\d+)$") * NS_PER_US;
}

/* A line of costs after "calls=" is a call's, not the function's own. */
static uint64_t sum_callgrind(const char *text, G_GNUC_UNUSED size_t size)
{
    return sum_matches(text, "^\\d+ (\\d+)") - sum_matches(text, "^calls=.*\n\\d+ (\\d+)");
}

static uint64_t sum_dot(const char *text, G_GNUC_UNUSED size_t size)
{
    return sum_matches(text, "^  n0 \\[.* total_ns=(\\d+) self_ns=0\\]$");
}

static json_object *parse(const char *text)
{
    assert_true(g_utf8_validate(text, -1, NULL));
    /* When strict, json-c 0.18 takes a byte above 127 for a control character. */
    g_autofree char *ascii = g_strdup(text);
    for (char *byte = ascii; *byte; byte++)
        if (*byte & 0x80)
            *byte = '?';
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *document = json_tokener_parse_ex(tokener, ascii, -1);
    json_tokener_free(tokener);
    assert_non_null(document);
    return document;
}

static uint64_t sum_trace(const char *text, G_GNUC_UNUSED size_t size)
{
    json_object_put(parse(text));
    return sum_matches(text, "[{,]\"(?:running|runnable|blocked)_ns\":(\\d+)");
}

static uint64_t sum_speedscope(const char *text, G_GNUC_UNUSED size_t size)
{
    json_object *document = parse(text), *profiles = json_object_object_get(document, "profiles");
    uint64_t sum = 0;
    for (size_t i = 0; i < json_object_array_length(profiles); i++) {
        json_object *samples = json_object_object_get(json_object_array_get_idx(profiles, i), "samples");
        json_object *weights = json_object_object_get(json_object_array_get_idx(profiles, i), "weights");
        assert_int_equal(json_object_array_length(samples), json_object_array_length(weights));
        for (size_t j = 0; j < json_object_array_length(samples); j++)
            if (json_object_array_length(json_object_array_get_idx(samples, j)))
                sum += json_object_get_uint64(json_object_array_get_idx(weights, j));
    }
    json_object_put(document);
    return sum;
}

/* Steps to the next sized field with that number. */
static bool find_field(Cursor *message, uint64_t number, Cursor *field)
{
    while (message->left) {
        uint64_t tag = cursor_varint(message), value = cursor_varint(message);
        if (tag % 8 == 2)
            *field = cursor_over(cursor_take(message, value), value);
        if (tag == number * 8 + 2)
            return true;
    }
    return false;
}

static uint64_t sum_pprof(const char *bytes, size_t size)
{
    g_autofree Bytef *plain = g_malloc(MAX_PPROF_BYTES);
    z_stream stream = {(Bytef *)bytes, size, .next_out = plain, .avail_out = MAX_PPROF_BYTES};
    assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    inflateEnd(&stream);

    uint64_t sum = 0;
    for (Cursor profile = cursor_over(plain, stream.total_out), sample = {0}, values = {0};
         find_field(&profile, 2, &sample);) {
        assert_true(find_field(&sample, 2, &values));
        cursor_varint(&values);
        sum += cursor_varint(&values);
    }
    return sum;
}

/* A page adds its time up in the browser: see tests/e2e/test_html_numbers.py. */
static const struct {
    const char *format;
    Summer *sum;
    uint64_t unit_ns;
} summers[] = {
    {"folded", sum_folded, NS_PER_US}, {"pprof", sum_pprof, 1},         {"speedscope", sum_speedscope, 1},
    {"trace", sum_trace, 1},           {"callgrind", sum_callgrind, 1}, {"dot", sum_dot, 1},
};

static void assert_totals(const Query *query)
{
    for (size_t i = 0; i < G_N_ELEMENTS(summers); i++) {
        g_autofree char *bytes = NULL;
        size_t size;
        FILE *out = open_memstream(&bytes, &size);
        format_find(summers[i].format)->write(out, query);
        fclose(out);
        uint64_t unit_ns = summers[i].unit_ns;
        assert_int_equal(summers[i].sum(bytes, size),
                         (times_wall(query->times) + unit_ns / 2) / unit_ns * unit_ns);
    }
}

TEST(every_export_has_the_total_of_any_query)
{
    guint with_time = 0;
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(EventLog) log = event_log_random(seed, 600);
        g_autoptr(Profile) profile = profile_new();
        for (guint i = 0; i < log->events->len; i++)
            profile_sink(profile)->accept(profile_sink(profile), event_log_at(log, i));
        g_auto(Filter) filter = {
            .state = seed % (STATE_BLOCKED + 1),
            .idle = seed % (IDLE_HIDE + 1),
            .from_ns = seed % 5 ? 0 : profile_end_ns(profile) / 3,
            .ignore = seed % 7 ? NULL : g_regex_new("^[a-m]", 0, 0, NULL),
        };
        g_autoptr(Query) query = query_new(profile, &filter);
        assert_totals(query);
        with_time += times_wall(query->times) > 0;
    }
    assert_in_range(with_time, SEEDS / 2, SEEDS);
}

static Script *work_around_a_pause(void)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_run(script, thread, 10, "main@a.c:5;parse@a.c:20");
    script_block(script, thread, 20, "main@a.c:6;save@a.c:30",
                 (WaitSpec){WAIT_DISK, "fsync", .resource = "/db"});
    script_skip(script, thread, 30);
    script_run(script, thread, 40, "main@a.c:5;parse@a.c:21");
    script_end(script, 100);
    return script;
}

TEST(speedscope_keeps_a_pause_but_closes_up_what_a_filter_drops)
{
    g_autoptr(Script) script = work_around_a_pause();
    assert_contains(script_export(script, "speedscope", (Filter){0}),
                    "\"samples\":[[0,1],[0,2],[],[0,1]],\"weights\":[10000000,20000000,30000000,40000000]");
    assert_contains(script_export(script, "speedscope", (Filter){.state = STATE_RUNNING}),
                    "\"samples\":[[0,1],[0,1]],\"weights\":[10000000,40000000]");
}

TEST(a_slice_lasts_across_its_calls_but_not_across_a_pause)
{
    g_autoptr(Script) script = work_around_a_pause();
    const char *trace = script_export(script, "trace", (Filter){0});
    assert_contains(trace, "\"ts\":0,\"dur\":30000,\"cat\":\"user\",\"name\":\"main\"");
    assert_contains(trace, "\"ts\":10000,\"dur\":20000,\"cat\":\"state\",\"name\":\"blocked: disk /db\"");
    assert_contains(trace, "\"ts\":60000,\"dur\":40000,\"cat\":\"user\",\"name\":\"main\"");
}

TEST(callgrind_charges_calls_and_own_time_to_their_lines)
{
    g_autoptr(Script) script = work_around_a_pause();
    const char *text = script_export(script, "callgrind", (Filter){0});
    assert_contains(text, " parse\ncalls=2 0\n5 50000000 50000000 0 0\n");
    assert_contains(text, "\n30 20000000 0 0 20000000\n");
}

TEST(a_slice_that_mostly_waited_for_a_cpu_is_called_runnable)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_sample(script,
                  (SampleEvent){thread, .state = SAMPLE_RUNNING, .stack = script_stack(script, "main")});
    script_sample(
        script, (SampleEvent){thread, 100 * MS, SAMPLE_GONE, .running_ns = 15 * MS, .runnable_ns = 85 * MS});
    script_end(script, 100);
    assert_contains(script_export(script, "trace", (Filter){0}),
                    "\"name\":\"runnable\",\"args\":{\"running_ns\":15000000,");
}

static const WaitSpec nap = {.kind = WAIT_SLEEP, .syscall = "nanosleep"};

/* Short sleeps, two long ones, and then short ones at a faster pace, all at one site. */
static Script *sleeping_at_several_paces(void)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_block_often(script, thread, 2000, 400, "main;nap", nap);
    script_block_often(script, thread, 600, 2, "main;nap", nap);
    script_block_often(script, thread, 2000, 4000, "main;nap", nap);
    script_end(script, 4600);
    return script;
}

TEST(a_slice_of_many_waits_says_how_many_and_a_long_wait_has_its_own)
{
    g_autoptr(Script) script = sleeping_at_several_paces();
    const char *trace = script_export(script, "trace", (Filter){0});
    assert_contains(
        trace, "\"ts\":0,\"dur\":2000000,\"cat\":\"state\",\"name\":\"blocked: sleep (about 400 waits)\"");
    assert_contains(trace, "\"ts\":2000000,\"dur\":295000,\"cat\":\"state\",\"name\":\"blocked: sleep\"");
    assert_contains(trace, "\"ts\":2295000,\"dur\":305000,\"cat\":\"state\",\"name\":\"blocked: sleep\"");
    assert_contains(
        trace,
        "\"ts\":2600000,\"dur\":2000000,\"cat\":\"state\",\"name\":\"blocked: sleep (about 4,000 waits)\"");
}

TEST(speedscope_gets_frames_that_count_waits_and_keep_neighbours_apart)
{
    g_autoptr(Script) script = sleeping_at_several_paces();
    const char *text = script_export(script, "speedscope", (Filter){0});
    assert_contains(text, "\"samples\":[[0,1,2],[0,1,3],[0,1,4],[0,1,5]]");
    assert_int_equal(sum_matches(text, "\"name\":\"\\[(\\d+) wait\\]\""), 2);
    assert_contains(text, "\"name\":\"[about 400 waits]\"");
}

/* Without counts, as in an old recording. The thread runs between its samples, or does not. */
static Script *waiting_for_two_holders(uint64_t running_ns)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    const ThreadId holders[] = {script_thread(script, 1, 2, "a"), script_thread(script, 1, 3, "b")};
    for (uint64_t i = 0; i < 10; i++)
        script_sample(script, (SampleEvent){.thread = thread,
                                            .time_ns = i * 10 * MS,
                                            .state = SAMPLE_BLOCKED,
                                            .stack = script_stack(script, "main;post"),
                                            .wait = script_wait(script, (WaitSpec){.kind = WAIT_LOCK,
                                                                                   .resource = "ledger",
                                                                                   .holder = holders[i / 5]}),
                                            .still_ns = running_ns ? 0 : 10 * MS,
                                            .running_ns = running_ns});
    script_end(script, 100);
    return script;
}

TEST(one_wait_is_one_slice_though_its_lock_changes_hands)
{
    g_autoptr(Script) script = waiting_for_two_holders(0);
    const char *trace = script_export(script, "trace", (Filter){0});
    assert_contains(trace, "\"ts\":0,\"dur\":100000,\"cat\":\"state\",\"name\":\"blocked: lock ledger\"");
    assert_contains(trace, "\"waits\":1,\"seen_waits\":1,\"first_holder\":\"a (tid 2)\"");
    assert_contains(script_export(script, "speedscope", (Filter){0}),
                    "\"samples\":[[0,1]],\"weights\":[100000000]");
}

TEST(waits_that_cannot_be_counted_get_only_the_number_that_was_seen)
{
    g_autoptr(Script) script = waiting_for_two_holders(1000);
    const char *trace = script_export(script, "trace", (Filter){0});
    assert_contains(trace, "\"name\":\"blocked: lock ledger (10 or more waits)\"");
    assert_null(strstr(trace, "\"waits\""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_export_has_the_total_of_any_query),
        cmocka_unit_test(speedscope_keeps_a_pause_but_closes_up_what_a_filter_drops),
        cmocka_unit_test(a_slice_lasts_across_its_calls_but_not_across_a_pause),
        cmocka_unit_test(callgrind_charges_calls_and_own_time_to_their_lines),
        cmocka_unit_test(a_slice_that_mostly_waited_for_a_cpu_is_called_runnable),
        cmocka_unit_test(a_slice_of_many_waits_says_how_many_and_a_long_wait_has_its_own),
        cmocka_unit_test(speedscope_gets_frames_that_count_waits_and_keep_neighbours_apart),
        cmocka_unit_test(one_wait_is_one_slice_though_its_lock_changes_hands),
        cmocka_unit_test(waits_that_cannot_be_counted_get_only_the_number_that_was_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
