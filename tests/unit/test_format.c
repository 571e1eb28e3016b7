#include "base/fd.h"
#include "recording/chunk.h"
#include "recording/fields.h"
#include "recording/reader.h"
#include "tests/unit/event_log.h"
#include "tests/unit/unit.h"

#include <string.h>

static void assert_round_trip(const EventLog *written)
{
    g_autoptr(GByteArray) file = event_log_write(written);
    g_autoptr(EventLog) read = event_log_read(file->data, file->len, NULL);
    assert_int_equal(read->events->len, written->events->len);
    event_log_assert_same_start(read, written, written->events->len);
}

static EventLog *read_records(const uint8_t *records, size_t size, GError **error)
{
    g_autoptr(GByteArray) file = g_byte_array_new();
    chunk_append_file_header(file);
    chunk_append(file, 0, records, size);
    return event_log_read(file->data, file->len, error);
}

static void assert_refused(const void *bytes, size_t size, const char *reason)
{
    g_autoptr(GError) error = NULL;
    assert_null(event_log_read(bytes, size, &error));
    assert_contains(error->message, reason);
}

/* Catches a member of event.h that has no row in fields.c, unless it fits where padding was. */
TEST(the_tables_cover_every_member_of_every_event)
{
    static const size_t sizes[EVENT_TYPE_COUNT] = {
        [EVENT_START] = sizeof(StartEvent),       [EVENT_STRING] = sizeof(StringEvent),
        [EVENT_MODULE] = sizeof(ModuleEvent),     [EVENT_FRAME] = sizeof(FrameEvent),
        [EVENT_STACK] = sizeof(StackEvent),       [EVENT_PROCESS] = sizeof(ProcessEvent),
        [EVENT_THREAD] = sizeof(ThreadEvent),     [EVENT_WAIT] = sizeof(WaitEvent),
        [EVENT_SAMPLE] = sizeof(SampleEvent),     [EVENT_NOTE] = sizeof(NoteEvent),
        [EVENT_PROGRESS] = sizeof(ProgressEvent), [EVENT_END] = sizeof(ProgressEvent),
        [EVENT_LOOP] = sizeof(LoopEvent),         [EVENT_COUNTER] = sizeof(CounterEvent),
        [EVENT_COUNT] = sizeof(CountEvent),       [EVENT_COVERAGE] = sizeof(CoverageEvent),
        [EVENT_CPU] = sizeof(CpuEvent),           [EVENT_BACKLOG] = sizeof(BacklogEvent),
        [EVENT_WAKEUP] = sizeof(WakeupEvent),     [EVENT_TASKS] = sizeof(TasksEvent),
    };
    for (EventType type = EVENT_START; type < (EventType)EVENT_TYPE_COUNT; type++) {
        bool covered[sizeof(Event)] = {0};
        size_t alignment = 1;
        FieldList list = fields_of(type);
        for (const Field *field = list.fields; field < list.fields + list.count; field++) {
            covered[field->offset - offsetof(Event, start)] = true;
            alignment = MAX(alignment, field->size);
        }
        for (size_t offset = 0; offset < sizes[type]; offset += alignment)
            assert_true(covered[offset]);
    }
}

TEST(random_streams_come_back_unchanged)
{
    for (uint32_t seed = 0; seed < 200; seed++) {
        g_autoptr(EventLog) log = event_log_random(seed, 5 * seed);
        assert_round_trip(log);
    }
}

TEST(a_second_larger_than_a_chunk_is_split)
{
    g_autoptr(EventLog) log = event_log_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree char *text = g_malloc0(EVENT_MAX_TEXT + 1);
    event_log_add(log, (Event){.type = EVENT_START});
    for (ModuleId id = 1; id < 20; id++) {
        for (size_t i = 0; i < EVENT_MAX_TEXT; i++)
            text[i] = (char)g_rand_int_range(random, 1, 256);
        event_log_add(log, (Event){.type = EVENT_MODULE, .module = {id, text, text, text}});
    }
    event_log_add(log, (Event){.type = EVENT_END});
    assert_round_trip(log);
}

TEST(text_past_the_limit_is_cut_by_the_writer_and_refused_by_the_reader)
{
    g_autofree char *text = g_strnfill(EVENT_MAX_TEXT + 1, 'x');
    g_autoptr(EventLog) log = event_log_new();
    event_log_add(log, (Event){.type = EVENT_START, .start.target = text});
    g_autoptr(GByteArray) file = event_log_write(log);
    g_autoptr(EventLog) read = event_log_read(file->data, file->len, NULL);
    assert_string_equal(event_log_at(read, 0)->start.target, text + 1);

    g_autoptr(GByteArray) records = g_byte_array_new();
    g_byte_array_append(records, (const uint8_t[]){EVENT_START, 0, EVENT_NOTE, 0x82, 0x80, 0x04}, 6);
    g_byte_array_append(records, (const uint8_t *)text, EVENT_MAX_TEXT + 2);
    g_autoptr(EventLog) refused = read_records(records->data, records->len, NULL);
    assert_contains(event_log_final_note(refused), "limit of 64 KiB");
}

TEST(a_file_cut_anywhere_yields_its_whole_chunks_and_says_so)
{
    g_autoptr(EventLog) written = event_log_random(7, 60);
    g_autoptr(GByteArray) file = event_log_write(written);
    size_t yielded = 0;
    for (size_t size = FORMAT_MAGIC_SIZE; size < file->len; size++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(EventLog) read = event_log_read(file->data, size, &error);
        assert_contains(read ? event_log_final_note(read) : error->message, " is cut ");
        size_t count = read ? read->events->len - 1 : 0;
        assert_true(count >= yielded);
        yielded = count;
        event_log_assert_same_start(read, written, count);
    }
    assert_int_equal(event_log_at(written, yielded - 1)->type, EVENT_PROGRESS);
    for (size_t i = yielded; i < written->events->len; i++)
        assert_int_not_equal(event_log_at(written, i)->type, EVENT_PROGRESS);
}

TEST(damage_to_any_byte_is_noticed_and_alters_no_event)
{
    g_autoptr(EventLog) written = event_log_random(8, 60);
    g_autoptr(GByteArray) file = event_log_write(written);
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (size_t offset = FORMAT_HEADER_SIZE; offset < file->len; offset++) {
        uint8_t damage = g_rand_int_range(random, 1, 256);
        file->data[offset] ^= damage;
        g_autoptr(GError) error = NULL;
        g_autoptr(EventLog) read = event_log_read(file->data, file->len, &error);
        file->data[offset] ^= damage;
        assert_contains(read ? event_log_final_note(read) : error->message, " is damaged");
        event_log_assert_same_start(read, written, read ? read->events->len - 1 : 0);
    }
}

TEST(a_missing_chunk_is_noticed)
{
    g_autoptr(GByteArray) file = g_byte_array_new();
    chunk_append_file_header(file);
    chunk_append(file, 0, (const uint8_t[]){EVENT_START, 0}, 2);
    chunk_append(file, 2, (const uint8_t[]){EVENT_END, 0}, 2);
    g_autoptr(EventLog) read = event_log_read(file->data, file->len, NULL);
    assert_contains(event_log_final_note(read), "damaged at byte 31");
}

TEST(a_chunk_past_the_limit_is_refused_before_it_is_unpacked)
{
    g_autofree uint8_t *records = g_malloc0(CHUNK_MAX_SIZE + 1);
    g_autoptr(GError) error = NULL;
    assert_null(read_records(records, CHUNK_MAX_SIZE + 1, &error));
    assert_contains(error->message, "limit of 1 MiB");
}

TEST(unknown_records_and_fields_are_skipped_and_absent_fields_are_empty)
{
    // clang-format off
    static const uint8_t records[] = {
        EVENT_START, 2, 5, 99,
        0xc8, 0x01, 3, 0xff, 0xff, 0xff,
        EVENT_STRING, 6, 2, 'h', 'i', 0, 0xff, 0xff,
        EVENT_END, 0,
    };
    // clang-format on
    g_autoptr(EventLog) expected = event_log_new();
    event_log_add(expected, (Event){.type = EVENT_START, .start = {.unix_time_ns = 5, .rate_hz = 99}});
    event_log_add(expected, (Event){.type = EVENT_STRING, .string = {1, "hi"}});
    event_log_add(expected, (Event){.type = EVENT_END});
    g_autoptr(EventLog) read = read_records(records, sizeof records, NULL);
    event_log_assert_same_start(read, expected, 3);
}

TEST(a_malformed_record_is_damage)
{
    static const struct {
        uint8_t bytes[8];
        const char *reason;
    } cases[] = {
        {{EVENT_START, 9}, "runs past the end"},
        {{EVENT_START, 6, 0, 0xff, 0xff, 0xff, 0xff, 0x10}, "does not fit"},
        {{EVENT_START, 1, 0x80}, "does not fit"},
        {{EVENT_START, 4, 0, 0, 0, 'x'}, "has no end"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(read_records(cases[i].bytes, sizeof cases[i].bytes, &error));
        assert_contains(error->message, cases[i].reason);
    }
}

/* The type, then the fields that are set, so that a field which is appended later changes nothing. */
static char *describe(const Event *event)
{
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%d", event->type);
    FieldList list = fields_of(event->type);
    for (const Field *field = list.fields; field < list.fields + list.count; field++) {
        const char *name = strchr(field->name, '.') + 1;
        if (field->encoding == FIELD_TEXT && *field_text(field, event))
            g_string_append_printf(line, " %s=%s", name, field_text(field, event));
        else if (field->encoding != FIELD_TEXT && field_number(field, event))
            g_string_append_printf(line, " %s=%" G_GUINT64_FORMAT, name, field_number(field, event));
    }
    return g_string_free(line, FALSE);
}

/* A real recording of the demo, and what a separate decoder that followed docs/format.md found in it. Neither
 * file may change: if this fails, the recordings that people have kept are misread. */
TEST(a_recording_of_version_1_reads_as_it_always_did)
{
    g_autoptr(EventLog) log = event_log_new();
    assert_true(reader_read_file("tests/recordings/version1.data", &log->sink, NULL));
    g_autofree char *text = fd_read_file(NULL, "tests/recordings/version1.txt");
    g_auto(GStrv) expected = g_strsplit(g_strchomp(text), "\n", -1);
    assert_int_equal(log->events->len, g_strv_length(expected));
    for (size_t i = 0; expected[i]; i++) {
        g_autofree char *line = describe(event_log_at(log, i));
        assert_string_equal(line, expected[i]);
    }
}

TEST(other_files_are_told_apart)
{
    assert_refused("", 0, "it is empty");
    assert_refused("PERFILE2\x68\0\0\0\0", 13, "perf report");
    assert_refused("hello", 5, "not a wallprof recording");
    assert_refused("WALLPROF\2\0\0\0", 12, "newer format version 2");
    assert_refused("WALLPROF\0\0\0\0", 12, "is damaged");
}

TEST(a_path_that_cannot_be_read_gets_a_fix)
{
    g_autoptr(GError) missing = NULL;
    assert_false(reader_read_file("/nonexistent/wallprof.data", NULL, &missing));
    assert_contains(missing->message, "make one with `wallprof record`");
    g_autoptr(GError) directory = NULL;
    assert_false(reader_read_file("/", NULL, &directory));
    assert_contains(directory->message, "name the recording in it");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tables_cover_every_member_of_every_event),
        cmocka_unit_test(random_streams_come_back_unchanged),
        cmocka_unit_test(a_second_larger_than_a_chunk_is_split),
        cmocka_unit_test(text_past_the_limit_is_cut_by_the_writer_and_refused_by_the_reader),
        cmocka_unit_test(a_file_cut_anywhere_yields_its_whole_chunks_and_says_so),
        cmocka_unit_test(damage_to_any_byte_is_noticed_and_alters_no_event),
        cmocka_unit_test(a_missing_chunk_is_noticed),
        cmocka_unit_test(a_chunk_past_the_limit_is_refused_before_it_is_unpacked),
        cmocka_unit_test(unknown_records_and_fields_are_skipped_and_absent_fields_are_empty),
        cmocka_unit_test(a_malformed_record_is_damage),
        cmocka_unit_test(a_recording_of_version_1_reads_as_it_always_did),
        cmocka_unit_test(other_files_are_told_apart),
        cmocka_unit_test(a_path_that_cannot_be_read_gets_a_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
