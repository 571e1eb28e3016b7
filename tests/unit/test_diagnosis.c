#include "proc/freeze_bug.h"
#include "sampler/access/diagnosis.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <unistd.h>

#define USER .uid = 1000
#define ROOT .can_ptrace = true, .can_perf = true, .can_admin = true

static void assert_diagnosis(char *diagnosis, const char *cause, const char *fix)
{
    g_autofree char *line = diagnosis;
    g_auto(GStrv) parts = g_strsplit(line, "; ", 2);
    assert_int_equal(g_strv_length(parts), 2);
    assert_contains(parts[0], cause);
    assert_contains(parts[1], fix);
    assert_null(strchr(line, '\n'));
}

TEST(each_refused_access_has_its_own_cause_and_fix)
{
    static const struct {
        Privileges own;
        Protections target;
        int error_number;
        const char *cause;
        const char *fix;
    } cases[] = {
        {{USER}, {.presence = PRESENCE_GONE}, ENOENT, "no such process", "-n NAME"},
        {{USER}, {.presence = PRESENCE_HIDDEN}, ENOENT, "hidepid", "sudo"},
        {{ROOT}, {.presence = PRESENCE_ZOMBIE}, ESRCH, "zombie", "live process"},
        {{ROOT}, {.kernel_thread = true}, EPERM, "kernel thread", "user process"},
        {{USER}, {.uid = 33, .other_ids = true}, EACCES, "another user (uid 33)", "sudo"},
        {{USER}, {USER, .other_ids = true, .undumpable = true}, EACCES, "setuid", "sudo"},
        {{USER}, {USER, .more_capabilities = true}, EACCES, "capabilities", "sudo"},
        {{USER, .yama_scope = 1}, {USER, .undumpable = true}, EACCES, "not dumpable", "sudo"},
        {{USER, .yama_scope = 1}, {USER}, EACCES, "ptrace_scope is 1", "kernel.yama.ptrace_scope=0"},
        {{USER, .yama_scope = 2}, {USER}, EACCES, "ptrace_scope is 2", "sudo"},
        {{ROOT, .yama_scope = 3}, {0}, EPERM, "ptrace_scope is 3", "reboot"},
        {{.under_seccomp = true}, {.uid = 999}, EACCES, "another user", "--cap-add SYS_PTRACE"},
        {{.yama_scope = 1}, {0}, EACCES, "Yama", "--cap-add SYS_PTRACE"},
        {{0}, {0}, EACCES, "not dumpable", "--cap-add SYS_PTRACE"},
        {{ROOT, .yama_scope = 1}, {.tracer_pid = 77}, EPERM, "traced by PID 77", "--stop never"},
        {{USER, .yama_scope = 1}, {USER, .tracer_pid = 77}, EACCES, "Yama", "sudo"},
        {{ROOT, .under_seccomp = true}, {0}, EPERM, "seccomp", "--stop never"},
        {{.can_ptrace = true, .in_user_namespace = true}, {0}, EACCES, "user namespace", "on the host"},
        {{ROOT, .under_seccomp = true}, {0}, EACCES, "AppArmor", "dmesg"},
        {{USER}, {USER}, EBUSY, "another profiler", "one at a time"},
        {{USER}, {USER}, EAGAIN, "unavailable", "ulimit -u"},
        {{USER}, {.uid = 33}, EMFILE, "Too many open files", "ulimit -n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_diagnosis(diagnosis_of_access(&cases[i].own, &cases[i].target, cases[i].error_number),
                         cases[i].cause, cases[i].fix);
}

TEST(each_refused_kernel_feature_has_its_own_cause_and_fix)
{
    static const struct {
        char *(*diagnose)(const Privileges *own, int error_number);
        Privileges own;
        int error_number;
        const char *cause;
        const char *fix;
    } cases[] = {
        {diagnosis_of_perf, {USER, .perf_paranoid = 3}, EACCES, "3, which forbids", "perf_event_paranoid=1"},
        {diagnosis_of_perf, {USER, .perf_paranoid = 2}, EACCES, "out of the kernel", "perf_event_paranoid=1"},
        {diagnosis_of_perf, {.perf_paranoid = 2}, EACCES, "is 2", "--cap-add PERFMON"},
        {diagnosis_of_perf, {.perf_paranoid = 4}, EACCES, "is 4", "--cap-add SYS_ADMIN"},
        {diagnosis_of_perf, {.can_perf = true, .perf_paranoid = 3}, EACCES, "is 3", "--cap-add SYS_ADMIN"},
        {diagnosis_of_perf,
         {.under_seccomp = true, .perf_paranoid = 2},
         EPERM,
         "seccomp",
         "--cap-add PERFMON"},
        {diagnosis_of_perf, {USER, .perf_paranoid = 1}, EACCES, "on this process", "sudo"},
        {diagnosis_of_perf,
         {.under_seccomp = true, .perf_paranoid = 3},
         EPERM,
         "seccomp",
         "--cap-add SYS_ADMIN"},
        {diagnosis_of_perf, {USER}, EPERM, "lock no more memory", "ulimit -l"},
        {diagnosis_of_perf, {ROOT, .perf_paranoid = 3}, EACCES, "SELinux", "policy"},
        {diagnosis_of_perf, {ROOT, .perf_paranoid = SETTING_ABSENT}, ENOSYS, "no perf", "CONFIG_PERF_EVENTS"},
        {diagnosis_of_perf, {ROOT}, ENOENT, "no such perf event", "virtual PMU"},
        {diagnosis_of_kernel_stack, {USER}, EACCES, "only root", "sudo"},
        {diagnosis_of_kernel_stack, {0}, EACCES, "only root", "--cap-add SYS_ADMIN"},
        {diagnosis_of_kernel_stack, {.in_user_namespace = true}, EACCES, "only root", "as root on the host"},
        {diagnosis_of_kernel_stack, {ROOT}, ENOENT, "has no", "CONFIG_STACKTRACE"},
        {diagnosis_of_breakpoint, {USER, .perf_paranoid = 2}, EACCES, "only root", "sudo"},
        {diagnosis_of_breakpoint, {ROOT}, EPERM, "lockdown", "boot"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_diagnosis(cases[i].diagnose(&cases[i].own, cases[i].error_number), cases[i].cause,
                         cases[i].fix);
}

TEST(nothing_protects_us_from_ourselves)
{
    Protections self = protections_of(getpid());
    assert_int_equal(self.presence, PRESENCE_VISIBLE);
    assert_int_equal(self.uid, privileges_of_self().uid);
    assert_false(self.other_ids || self.more_capabilities || self.undumpable || self.kernel_thread);
    assert_int_equal(protections_of(INT_MAX).presence, PRESENCE_GONE);
}

TEST(every_kernel_that_delays_dequeues_is_suspected_of_freezing_until_its_fix)
{
    const char *suspected[] = {"6.12",
                               "6.12.0-55.el10.x86_64",
                               "6.12.43+deb12-cloud-amd64",
                               "6.12.56",
                               "6.14.0-37-generic",
                               "6.16.12+deb14-amd64",
                               "6.17.13",
                               "2.6.72",
                               ""};
    const char *sound[] = {"6.12.57+deb12-cloud-amd64", "6.12.300", "6.18.0-rc1", "6.19", "7.0.1"};
    for (size_t i = 0; i < G_N_ELEMENTS(suspected); i++)
        assert_true(freeze_bug_may_be_in(suspected[i], false));
    for (size_t i = 0; i < G_N_ELEMENTS(sound); i++)
        assert_false(freeze_bug_may_be_in(sound[i], true));
    assert_false(freeze_bug_may_be_in("5.14.0-570.el9", false) || freeze_bug_may_be_in("6.11.11", false));
    assert_true(freeze_bug_may_be_in("6.6.104-backported", true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refused_access_has_its_own_cause_and_fix),
        cmocka_unit_test(each_refused_kernel_feature_has_its_own_cause_and_fix),
        cmocka_unit_test(nothing_protects_us_from_ourselves),
        cmocka_unit_test(every_kernel_that_delays_dequeues_is_suspected_of_freezing_until_its_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
