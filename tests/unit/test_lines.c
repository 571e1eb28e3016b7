/* The lines view, and the source files that it reads. */
#include "analysis/render/views/source_file.h"
#include "tests/unit/memory_file.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define ALL ((Filter){0})

static const char source[] = "void save(void)\n{\n\tfsync(db);\n}\n//\n//\n//\n//\n//\n//\n"
                             "int main(void)\n{\n\tsave();\n\tsum += parse();\n}\n";

static Script *program_in(const char *path)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    g_autofree char *saving =
        g_strdup_printf("main@%1$s:13;save@%1$s:3;libc.so.6!fsync@../io/fsync.c:26", path);
    g_autofree char *adding = g_strdup_printf("main@%s:14", path);
    g_autofree char *parsing = g_strdup_printf("main@%s:14;libz.so!parse", path);
    script_block(script, thread, 600, saving, (WaitSpec){WAIT_DISK, .syscall = "fsync"});
    script_run(script, thread, 100, adding);
    script_run(script, thread, 300, parsing);
    script_end(script, 1000);
    return script;
}

TEST(a_line_has_its_own_time_and_its_callees)
{
    g_auto(MemoryFile) file = memory_file_new(source, strlen(source));
    g_autoptr(Script) script = program_in(file.path);
    assert_string_equal(script_digest(script, "lines", ALL, "lines:line function self_s running_s blocked_s"),
                        "26 fsync 600 0 600, 3 save 0 0 600, 13 main 0 0 600, 14 main 100 400 0");
    const char *text = script_view(script, "lines", ALL);
    assert_contains(text, "                                        ...  in main\n"
                          "                                         11  int main(void)\n"
                          "                                         12  {\n"
                          "      -  600 ms  60%     -    - 100%     13      save();\n"
                          " 100 ms  400 ms  40%  100%    -    -     14      sum += parse();\n"
                          "                                         15  }\n\n");
    assert_null(strstr(text, " 7  //"));
    assert_contains(text, "libz.so has no line numbers for 30% of the time.");
    assert_contains(text, "1 file of standard libraries");
}

TEST(a_chosen_range_is_shown_whole_with_its_total)
{
    g_auto(MemoryFile) file = memory_file_new(source, strlen(source));
    g_autoptr(Script) script = program_in(file.path);
    const char *text = script_view(
        script, "lines", (Filter){.file = g_strdup(file.path), .first_line = 2, .last_line = INT32_MAX});
    assert_contains(text, "      -   1.0 s 100%   40%    -  60%  /proc/self/fd/");
    assert_contains(text, " 7  //\n");
}

TEST(a_source_that_is_too_short_or_too_new_is_called_out)
{
    g_auto(MemoryFile) cut = memory_file_new(source, strstr(source, "\tsum") - source);
    g_autoptr(Script) short_script = program_in(cut.path);
    const char *text = script_view(short_script, "lines", ALL);
    assert_contains(text, "This file has 13 lines, but line 14 was recorded");
    assert_contains(text, " 100 ms  400 ms  40%  100%    -    -     14  in main\n");

    g_auto(MemoryFile) file = memory_file_new(source, strlen(source));
    g_autoptr(Script) script = program_in(file.path);
    assert_null(strstr(script_view(script, "lines", ALL), "This file"));
    script_send(script, (Event){EVENT_START, .start = {NS_PER_S, 100, STOP_AUTO, "", "", .target = ""}});
    assert_contains(script_view(script, "lines", ALL), "newer than the recording");
}

TEST(a_missing_source_keeps_its_times)
{
    g_autoptr(Script) script = program_in("/no/such/a.c");
    const char *text = script_view(script, "lines", ALL);
    assert_contains(text, "/no/such/a.c (No such file or directory)\n"
                          "      -  600 ms  60%     -    - 100%      3  in save\n");
    assert_contains(text, "--source-dir");
}

static SourceFile *find(const char *path, char *const *directories, GError **error)
{
    g_autoptr(GHashTable) no_users = g_hash_table_new(NULL, NULL);
    return source_file_find(path, directories, no_users, error);
}

static void assert_lines(const char *bytes, size_t size, const char *expected)
{
    g_auto(MemoryFile) file = memory_file_new(bytes, size);
    g_autoptr(SourceFile) read = find(file.path, NULL, NULL);
    g_autoptr(GString) joined = g_string_new(NULL);
    for (uint32_t number = 1; number <= source_file_line_count(read); number++) {
        g_autofree char *line = source_file_line(read, number);
        g_string_append_printf(joined, "%s|", line);
    }
    assert_string_equal(joined->str, expected);
}

#define ASSERT_LINES(literal, expected) assert_lines(literal, sizeof(literal) - 1, expected)

TEST(any_bytes_become_printable_lines)
{
    ASSERT_LINES("", "");
    ASSERT_LINES("a\n\nb", "a||b|");
    ASSERT_LINES("a\r\n\r\nb\rc\r\n", "a||b|c|");
    ASSERT_LINES("\xef\xbb\xbfint é;\n", "int é;|");
    ASSERT_LINES("// caf\xe9\n", "// caf\\xe9|");
    ASSERT_LINES("\tif\t(x) \t\n", "    if  (x)|");
    ASSERT_LINES("\033[2J\033]0;x\a\n", "\\x1b[2J\\x1b]0;x\\x07|");
    ASSERT_LINES("a\0z\nb\n", "a\\x00z|b|");

    g_autofree char *endless = g_strnfill(1 << 20, 'x');
    g_autofree char *cut = g_strdup_printf("%.400s...|", endless);
    assert_lines(endless, 1 << 20, cut);
}

static void assert_refused(const char *path, const char *reason)
{
    g_autoptr(GError) error = NULL;
    assert_null(find(path, NULL, &error));
    assert_contains(error->message, reason);
}

TEST(only_regular_files_of_a_sane_size_are_read)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    g_auto(Fd) reader = ends[0];
    g_auto(Fd) writer = ends[1];
    g_autofree char *fifo = g_strdup_printf("/proc/self/fd/%d", reader);
    assert_refused(fifo, "Not a regular file");
    assert_refused("/dev/zero", "Not a regular file");
    assert_refused("/", "Not a regular file");

    g_auto(MemoryFile) huge = memory_file_new("", 0);
    assert_int_equal(ftruncate(huge.fd, INT64_C(1) << 40), 0);
    assert_refused(huge.path, "Larger than 32 MiB");
}

TEST(a_moved_source_is_found_by_the_longest_end_of_its_path)
{
    char *directories[] = {"/nowhere", "/proc/self/net", "/proc/self", NULL};
    g_autoptr(SourceFile) found = find("/build/tree/dev", directories, NULL);
    assert_string_equal(found->path, "/proc/self/net/dev");

    char *nested[] = {"/proc/self", "/proc/self/task", NULL};
    g_autofree char *recorded = g_strdup_printf("/build/tree/%d/status", getpid());
    g_autoptr(SourceFile) other = find(recorded, nested, NULL);
    assert_contains(other->path, "/proc/self/task/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_has_its_own_time_and_its_callees),
        cmocka_unit_test(a_chosen_range_is_shown_whole_with_its_total),
        cmocka_unit_test(a_source_that_is_too_short_or_too_new_is_called_out),
        cmocka_unit_test(a_missing_source_keeps_its_times),
        cmocka_unit_test(any_bytes_become_printable_lines),
        cmocka_unit_test(only_regular_files_of_a_sane_size_are_read),
        cmocka_unit_test(a_moved_source_is_found_by_the_longest_end_of_its_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
