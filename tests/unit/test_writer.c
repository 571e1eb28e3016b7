#include "base/clock.h"
#include "base/fd.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "tests/unit/event_log.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const Event start = {EVENT_START, .start = {.architecture = "", .kernel_release = "", .target = ""}};

static int enter_new_directory(void **state)
{
    *state = g_dir_make_tmp("wallprof-XXXXXX", NULL);
    return chdir(*state);
}

/* Fails if anything else is left, such as a draft. */
static int remove_directory(void **state)
{
    g_autofree char *directory = *state;
    remove("out");
    remove("out.old");
    remove("victim");
    return chdir("/") || rmdir(directory);
}

static void put(const char *path, const char *text)
{
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

static void assert_begins(const char *path, const char *text)
{
    g_autofree char *content = fd_read_file(NULL, "%s", path);
    assert_true(content && g_str_has_prefix(content, text));
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_mode : 0;
}

static bool send_event(Writer *writer, const Event *event)
{
    return writer_sink(writer)->accept(writer_sink(writer), event);
}

static void assert_unwritable(const char *path, const char *reason)
{
    g_autoptr(GError) error = NULL;
    assert_null(writer_new(path, &error));
    assert_contains(error->message, reason);
}

static void assert_fails_with(Writer *writer, const char *reason)
{
    g_autoptr(GError) error = NULL;
    assert_false(writer_finish(writer, &error));
    assert_contains(error->message, reason);
}

/* Sends events under a limit on file size, and returns how many were accepted. */
static size_t send_within(rlim_t size, Writer *writer, const EventLog *log)
{
    struct rlimit saved;
    getrlimit(RLIMIT_FSIZE, &saved);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, saved.rlim_max});
    size_t count = 0;
    while (count < log->events->len && send_event(writer, event_log_at(log, count)))
        count++;
    setrlimit(RLIMIT_FSIZE, &saved);
    return count;
}

TEST(the_file_is_private_and_appears_with_start)
{
    g_autoptr(Writer) writer = writer_new("out", NULL);
    assert_int_equal(mode_of("out"), 0);
    assert_true(send_event(writer, &start));
    assert_int_equal(mode_of("out"), S_IFREG | 0600);
    assert_begins("out", "WALLPROF");
}

TEST(an_earlier_recording_becomes_old_only_with_start)
{
    put("out", "earlier");
    put("out.old", "earliest");
    g_autoptr(Writer) unused = writer_new("out", NULL);
    assert_true(writer_finish(unused, NULL));
    assert_begins("out", "earlier");
    assert_begins("out.old", "earliest");

    g_autoptr(Writer) writer = writer_new("out", NULL);
    assert_true(send_event(writer, &start));
    assert_begins("out.old", "earlier");
    assert_int_equal(mode_of("out"), S_IFREG | 0600);
}

TEST(an_earlier_recording_stays_if_start_does_not_fit)
{
    put("out", "earlier");
    g_autoptr(Writer) writer = writer_new("out", NULL);
    g_autoptr(EventLog) log = event_log_random(1, 0);
    assert_int_equal(send_within(10, writer, log), 0);
    assert_fails_with(writer, "ulimit -f");
    assert_begins("out", "earlier");
}

TEST(a_file_that_can_grow_no_more_stays_readable)
{
    g_autoptr(Writer) writer = writer_new("out", NULL);
    g_autoptr(EventLog) written = event_log_random(1, 1000);
    assert_in_range(send_within(4096, writer, written), 50, 900);
    assert_fails_with(writer, "cannot write out: File too large");

    g_autoptr(EventLog) read = event_log_new();
    assert_true(reader_read_file("out", &read->sink, NULL));
    assert_contains(event_log_final_note(read), "is cut");
    assert_true(read->events->len > 50);
    event_log_assert_same_start(read, written, read->events->len - 1);
}

/* 200 threads that sleep for a year come to more than the 146 years that a reader adds up. */
TEST(a_recording_ends_whole_before_it_passes_a_limit)
{
    const uint64_t day_ns = NS_PER_S * 24 * 3600;
    g_autoptr(EventLog) written = event_log_new();
    event_log_add(written, start);
    event_log_add(written, (Event){EVENT_PROCESS, .process.id = 1});
    for (ThreadId id = 1; id <= 200; id++) {
        event_log_add(written, (Event){EVENT_THREAD, .thread = {.id = id, .process = 1}});
        event_log_add(written, (Event){EVENT_SAMPLE, .sample = {id, .state = SAMPLE_BLOCKED}});
    }
    for (uint64_t day = 1; day <= 365; day++)
        event_log_add(written, (Event){EVENT_PROGRESS, .progress.time_ns = day * day_ns});

    g_autoptr(Writer) writer = writer_new("out", NULL);
    size_t count = 0;
    while (send_event(writer, event_log_at(written, count)))
        count++;
    assert_fails_with(writer, "146 years); record the rest into another file");

    g_autoptr(EventLog) read = event_log_new();
    assert_true(reader_read_file("out", &read->sink, NULL));
    event_log_assert_same_start(read, written, count);
    assert_int_equal(read->events->len, count + 2);
    assert_contains(event_log_at(read, count)->note.text, "146 years");
    assert_int_equal(event_log_at(read, count + 1)->type, EVENT_END);
    assert_int_equal(event_log_at(read, count + 1)->progress.time_ns, 266 * day_ns);
}

TEST(nothing_is_written_through_a_link_whenever_it_was_planted)
{
    put("victim", "precious");
    g_autoptr(Writer) writer = writer_new("out", NULL);
    assert_int_equal(symlink("victim", "out"), 0);
    assert_int_equal(symlink("victim", "out.old"), 0);
    assert_unwritable("out", "symbolic link");
    assert_true(send_event(writer, &start));
    assert_int_equal(mode_of("out"), S_IFREG | 0600);
    assert_begins("victim", "precious");
}

TEST(a_hard_link_keeps_its_content)
{
    put("victim", "precious");
    assert_int_equal(link("victim", "out"), 0);
    g_autoptr(Writer) writer = writer_new("out", NULL);
    assert_true(send_event(writer, &start));
    assert_begins("victim", "precious");
}

TEST(a_fifo_is_written_in_place_and_its_closing_is_an_error)
{
    assert_int_equal(mkfifo("out", 0600), 0);
    g_auto(Fd) reader = open("out", O_RDONLY | O_NONBLOCK);
    g_autoptr(Writer) writer = writer_new("out", NULL);
    assert_true(send_event(writer, &start));
    char magic[9] = {0};
    assert_int_equal(read(reader, magic, 8), 8);
    assert_string_equal(magic, "WALLPROF");
    assert_true(S_ISFIFO(mode_of("out")));

    fd_close(&reader);
    assert_false(send_event(writer, &(Event){.type = EVENT_END}));
    assert_fails_with(writer, "Broken pipe");
}

TEST(a_hopeless_path_is_refused_before_recording)
{
    assert_unwritable("", "no name");
    assert_unwritable(".", "Is a directory; name a file");
    assert_unwritable("missing/out", "create its directory");
    assert_unwritable("/dev/fd/999", "Bad file descriptor");
    put("out", "earlier");
    assert_unwritable("out/below", "Not a directory");
    assert_int_equal(mkdir("out.old", 0700), 0);
    assert_unwritable("out", "cannot keep the earlier out as out.old");
}

#define TEST_IN_DIRECTORY(name) cmocka_unit_test_setup_teardown(name, enter_new_directory, remove_directory)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_DIRECTORY(the_file_is_private_and_appears_with_start),
        TEST_IN_DIRECTORY(an_earlier_recording_becomes_old_only_with_start),
        TEST_IN_DIRECTORY(an_earlier_recording_stays_if_start_does_not_fit),
        TEST_IN_DIRECTORY(a_file_that_can_grow_no_more_stays_readable),
        TEST_IN_DIRECTORY(a_recording_ends_whole_before_it_passes_a_limit),
        TEST_IN_DIRECTORY(nothing_is_written_through_a_link_whenever_it_was_planted),
        TEST_IN_DIRECTORY(a_hard_link_keeps_its_content),
        TEST_IN_DIRECTORY(a_fifo_is_written_in_place_and_its_closing_is_an_error),
        TEST_IN_DIRECTORY(a_hopeless_path_is_refused_before_recording),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
