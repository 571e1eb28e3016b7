/* What a process can still do in the sandbox. */
#include "base/sandbox.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void say_if_refused(int output, long result, const char *mark)
{
    if (result < 0 && errno == EPERM && write(output, mark, 1) != 1)
        abort();
}

TEST(it_writes_to_its_pipe_but_opens_signals_and_starts_nothing)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        pid_t self = getpid();
        bool has_entered = sandbox_enter();
        say_if_refused(ends[1], open("/dev/null", O_RDONLY), "o");
        say_if_refused(ends[1], socket(AF_UNIX, SOCK_STREAM, 0), "s");
        say_if_refused(ends[1], kill(self, 0), "k");
        say_if_refused(ends[1], syscall(SYS_execve, "/bin/true", (char *[]){"true", NULL}, NULL), "e");
        syscall(SYS_exit_group, !has_entered);
    }
    close(ends[1]);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    char refused[8] = "";
    assert_true(read(ends[0], refused, sizeof refused - 1) > 0);
    assert_string_equal(refused, "oske");
    close(ends[0]);
}

TEST(it_can_keep_to_a_budget_of_cpu_time)
{
    pid_t child = fork();
    if (child == 0)
        syscall(SYS_exit_group,
                !sandbox_enter() || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0}) != 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void remove_self(int number)
{
    if (signal(number, SIG_DFL) == SIG_ERR)
        _Exit(1);
}

TEST(a_fault_ends_it_although_it_has_a_handler)
{
    volatile char *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, remove_self);
        if (sandbox_enter())
            *forbidden = 1;
        syscall(SYS_exit_group, 2);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(WTERMSIG(status), SIGSEGV);
    munmap((void *)forbidden, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_writes_to_its_pipe_but_opens_signals_and_starts_nothing),
        cmocka_unit_test(it_can_keep_to_a_budget_of_cpu_time),
        cmocka_unit_test(a_fault_ends_it_although_it_has_a_handler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
