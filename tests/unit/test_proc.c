#include "proc/parsers.h"
#include "tests/unit/unit.h"

#include <unistd.h>

TEST(a_name_with_parentheses_does_not_shift_the_fields)
{
    ProcStat stat;
    assert_true(
        proc_parse_stat("7 (a) R (b) S 3 7 7 0 -1 64 1 0 0 0 11 12 0 0 20 0 5 0 999 0 1 2 3 4 7000", &stat));
    assert_int_equal(stat.stack_start, 7000);
    assert_string_equal(stat.name, "a) R (b");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.parent_pid, 3);
    assert_int_equal(stat.flags, PROC_FORKED_WITHOUT_EXEC);
    assert_int_equal(stat.user_ticks, 11);
    assert_int_equal(stat.system_ticks, 12);
    assert_int_equal(stat.thread_count, 5);
    assert_int_equal(stat.start_ticks, 999);
}

TEST(a_cut_stat_is_refused)
{
    ProcStat stat;
    assert_false(proc_parse_stat("7 (a) S 3 7", &stat));
    assert_false(proc_parse_stat("7 (a)", &stat));
    assert_false(proc_parse_stat(") (", &stat));
}

TEST(our_own_stat_says_that_we_run)
{
    ProcStat stat;
    assert_true(proc_read_stat(getpid(), gettid(), &stat));
    assert_int_equal(stat.state, 'R');
    assert_int_equal(stat.parent_pid, getppid());
}

TEST(a_syscall_line_has_three_forms)
{
    ProcSyscall call;
    assert_true(proc_parse_syscall("running\n", &call));
    assert_true(call.running);

    assert_true(proc_parse_syscall("-1 0x7ffc10 0x401000\n", &call));
    assert_int_equal(call.number, PROC_NO_SYSCALL);
    assert_int_equal(call.pc, 0x401000);

    assert_true(proc_parse_syscall("202 0x1 0x2 0x3 0x4 0x5 0xffffffffffffffff 0x7ffc10 0x401000\n", &call));
    assert_int_equal(call.number, 202);
    assert_int_equal(call.arguments[5], UINT64_MAX);
    assert_int_equal(call.sp, 0x7ffc10);

    assert_false(proc_parse_syscall("202 0x1 0x2", &call));
}

TEST(a_field_matches_only_a_whole_key_at_the_start_of_a_line)
{
    const char *status = "Name:\tPid: 1\nTracerPid:\t5\nPid:\t9\n";
    uint64_t value;
    assert_true(proc_parse_field(status, "Pid:", 10, &value));
    assert_int_equal(value, 9);
    assert_false(proc_parse_field(status, "Tracer", 10, &value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_with_parentheses_does_not_shift_the_fields),
        cmocka_unit_test(a_cut_stat_is_refused),
        cmocka_unit_test(our_own_stat_says_that_we_run),
        cmocka_unit_test(a_syscall_line_has_three_forms),
        cmocka_unit_test(a_field_matches_only_a_whole_key_at_the_start_of_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
