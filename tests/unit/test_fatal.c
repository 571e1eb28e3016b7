/* Running out of memory is a message and status 1, wherever it happens. */
#include "base/clock.h"
#include "base/own_thread.h"
#include "cli/common/fatal.h"
#include "proc/worker.h"
#include "tests/unit/unit.h"
#include "unwind/elf/elf_file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void leave_terminal(void)
{
}

static void expect_out_of_memory(void (*run)(void))
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        signal(SIGSEGV, SIG_DFL); /* cmocka had it */
        fatal_explain_errors(leave_terminal);
        run();
        _Exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    char text[256] = "";
    assert_true(read(ends[0], text, sizeof text - 1) >= 0);
    close(ends[0]);
    assert_int_equal(status, W_EXITCODE(EXIT_FAILURE, 0));
    /* Newer releases of GLib write this themselves before they abort. */
    static const char glibs[] = ": failed to allocate memory\n";
    const char *ours = strstr(text, glibs) ? strstr(text, glibs) + strlen(glibs) : text;
    assert_string_equal(ours, "wallprof: out of memory; raise `ulimit -v`, or free some\n");
}

static void fail_in_libdw(void)
{
    elf_file_set_up();
    Dwarf *dwarf = elf_file_open_dwarf(elf_file_open(open("/proc/self/exe", O_RDONLY)));
    dwarf_new_oom_handler(dwarf, NULL)();
}

TEST(in_libdw)
{
    expect_out_of_memory(fail_in_libdw);
}

/* AddressSanitizer's malloc never returns NULL. */
#ifndef __SANITIZE_ADDRESS__
static void format_with_no_memory(G_GNUC_UNUSED void *job)
{
    static void *volatile block;
    setrlimit(RLIMIT_DATA, &(struct rlimit){4096, 4096});
    block = malloc(1 << 30);
    if (block)
        abort(); /* the limit does not hold, and the loop would take all memory */
    for (size_t size = 1024; size > 0; size -= 8)
        do
            block = malloc(size);
        while (block);
    block = g_strdup_printf("%d", getpid());
}

static void format_on_this_thread(void)
{
    g_auto(SignalStack) signal_stack;
    signal_stack_use(&signal_stack);
    format_with_no_memory(NULL);
}

static void format_on_a_worker(void)
{
    worker_wait(worker_start("test", format_with_no_memory, NULL, NULL), 60 * NS_PER_S);
}

TEST(in_printf_with_none_left_for_the_error)
{
    expect_out_of_memory(format_on_this_thread);
    expect_out_of_memory(format_on_a_worker);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_libdw),
#ifndef __SANITIZE_ADDRESS__
        cmocka_unit_test(in_printf_with_none_left_for_the_error),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
