/* Threads and processes that come, go and change. The first argument picks one of `scenarios`. */
#include "tests/workloads/threads.h"

#include <string.h>
#include <sys/wait.h>

enum {
    MS = 1000000
};

static FRAME void *sleep_for_ever(void *started)
{
    if (started)
        pthread_barrier_wait(started);
    for (;;)
        pause();
}

static FRAME void *spin_for_ever(void *unused)
{
    for (;;)
        spin_ns(MS);
    return unused;
}

static FRAME void *work_and_nap(void *unused)
{
    for (;;) {
        spin_ns(MS);
        usleep(1000);
    }
    return unused;
}

static FRAME void hold_still(void)
{
    announce_ready();
    await_input();
}

static void spin(char **arguments)
{
    announce_ready();
    spin_for_ever(arguments);
}

static void wait_only(__attribute__((unused)) char **arguments)
{
    hold_still();
}

/* One sleeping thread for each argument, named by it. */
static void name_threads(char **names)
{
    for (; *names; names++)
        CHECK(pthread_setname_np(start_thread(sleep_for_ever, NULL), *names) == 0);
    hold_still();
}

static void exit_main_thread(__attribute__((unused)) char **arguments)
{
    start_thread(work_and_nap, NULL);
    hold_still();
    pthread_exit(NULL);
}

static FRAME void *live_briefly(void *unused)
{
    usleep(500);
    return unused;
}

static void churn(__attribute__((unused)) char **arguments)
{
    CHECK(pthread_setname_np(start_thread(work_and_nap, NULL), "steady") == 0);
    announce_ready();
    for (;;)
        pthread_join(start_thread(live_briefly, NULL), NULL);
}

static FRAME void child_work(void)
{
    spin_ns(20 * MS);
}

/* Prints the seconds that the children spent in child_work, by their own clocks. */
static void fork_children(__attribute__((unused)) char **arguments)
{
    for (int i = 0; i < 100; i++) {
        if (fork() == 0) {
            uint64_t began_ns = now_ns();
            child_work();
            dprintf(STDOUT_FILENO, "%f\n", (double)(now_ns() - began_ns) / 1e9);
            _exit(0);
        }
        wait(NULL);
    }
}

static FRAME void *before_exec(void *command)
{
    spin_ns(300 * MS);
    execv(*(char **)command, command);
    abort();
}

static void fork_and_exec(char **command)
{
    if (fork() == 0)
        before_exec(command);
    wait(NULL);
}

static void exec_from_thread(char **command)
{
    start_thread(before_exec, command);
    sleep_for_ever(NULL);
}

static void *exec_again(void *arguments)
{
    char remaining[24];
    snprintf(remaining, sizeof remaining, "%ld", strtol(*(char **)arguments, NULL, 10) - 1);
    spin_ns(MS);
    execl("/proc/self/exe", "lifecycles", "exec-again", remaining, NULL);
    abort();
}

/* Calls exec from a second thread, as many times as the argument says, while a third is busy. */
static void exec_repeatedly(char **arguments)
{
    if (strcmp(arguments[0], "0") == 0)
        return;
    start_thread(work_and_nap, NULL);
    start_thread(exec_again, arguments);
    sleep_for_ever(NULL);
}

static FRAME void *wake_on_input(void *unused)
{
    await_input();
    puts("awake");
    fflush(stdout);
    return spin_for_ever(unused);
}

/* Each thread gets the barrier, at which the caller has to wait too. */
static void start_many(const char *how_many, void *(*run)(void *), pthread_barrier_t *started)
{
    unsigned count = strtoul(how_many, NULL, 10);
    pthread_barrier_init(started, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        start_thread(run, started);
}

/* As many sleepers as the argument says, beside a busy thread and one that sleeps until it has input. */
static void crowd(char **arguments)
{
    pthread_barrier_t started;
    start_many(arguments[0], sleep_for_ever, &started);
    pthread_barrier_wait(&started);
    CHECK(pthread_setname_np(start_thread(wake_on_input, NULL), "late") == 0);
    announce_ready();
    work_and_nap(NULL);
}

static void *spin_once_all_are_there(void *started)
{
    pthread_barrier_wait(started);
    return spin_for_ever(NULL);
}

/* As many spinners as the argument says. */
static void mob(char **arguments)
{
    pthread_barrier_t started;
    start_many(arguments[0], spin_once_all_are_there, &started);
    announce_ready();
    pthread_barrier_wait(&started);
    await_input();
}

/* The parent of a vfork sleeps in state D until its child is done. */
static FRAME void wait_uninterruptibly(__attribute__((unused)) char **arguments)
{
    CHECK(pthread_setname_np(start_thread(work_and_nap, NULL), "steady") == 0);
    announce_ready();
    if (vfork() == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        await_input();  // NOLINT(clang-analyzer-unix.Vfork)
        _exit(0);
    }
}

static const struct {
    const char *name;
    void (*run)(char **arguments);
} scenarios[] = {
    {"spin", spin},
    {"wait", wait_only},
    {"names", name_threads},
    {"main-exits", exit_main_thread},
    {"churn", churn},
    {"children", fork_children},
    {"fork-exec", fork_and_exec},
    {"thread-exec", exec_from_thread},
    {"exec-again", exec_repeatedly},
    {"crowd", crowd},
    {"mob", mob},
    {"state-d", wait_uninterruptibly},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run(argv + 2);
            return 0;
        }
    }
    return 2;
}
