#include "base/kernel_abi.h"
#include "proc/process.h"
#include "sampler/cause/child/shell.h"
#include "tests/unit/scene.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static pid_t spawn(const char *program, const char *argument, const posix_spawn_file_actions_t *actions)
{
    pid_t child;
    MUST(posix_spawnp(&child, program, actions, NULL, (char *[]){(char *)program, (char *)argument, NULL},
                      environ) == 0);
    await_program(child, program);
    return child;
}

static pid_t first_child_of(pid_t pid)
{
    for (;; g_usleep(200)) {
        g_autoptr(PidList) children = process_children_of_thread(pid);
        if (children->len > 0)
            return pid_list_at(children, 0);
        MUST(kill(pid, 0) == 0);
    }
}

/* The `sleep` that descends from `pid`, once it runs. */
static pid_t sleep_below(pid_t pid)
{
    for (pid_t at = pid;; g_usleep(200)) {
        ProcStat stat;
        MUST(proc_read_stat(at, at, &stat));
        if (strcmp(stat.name, "sleep") == 0 && stat.state == 'S')
            return at;
        g_autoptr(PidList) children = process_children_of_thread(at);
        at = children->len > 0 ? pid_list_at(children, 0) : at;
    }
}

static void wait_for_sleep(Board *board)
{
    pid_t child = spawn("sleep", "1000", NULL);
    board->holder = child;
    int pidfd = (int)syscall(SYS_pidfd_open, child, 0);
    siginfo_t info;
    board->ready = true;
    switch (board->variant) {
    case 0 ... 2:
        waitpid((pid_t[]){child, -1, 0}[board->variant], NULL, 0);
        break;
    case 3:
        waitid(P_PID, child, &info, WEXITED);
        break;
    case 4:
        waitid(P_PIDFD, pidfd, &info, WEXITED);
        break;
    default:
        poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, -1);
    }
}

SCENE_TEST(every_way_to_wait_names_the_child)
{
    for (; board->variant < 6; board->variant++) {
        const Cause *cause = scene_play(scene, wait_for_sleep);
        assert_cause(cause, WAIT_CHILD, "sleep", board->holder);
        assert_string_equal(cause->holder_name, "sleep");
        assert_string_equal(cause->holder_state, "sleeping in clock_nanosleep");
        assert_null(scene_tick(scene));
    }
}

static void wait_for_several(Board *board)
{
    MUST(mkfifo(board->path, 0600) == 0);
    spawn("sleep", "1000", NULL);
    spawn("cat", board->path, NULL);
    spawn("sleep", "2000", NULL);
    board->ready = true;
    wait(NULL);
}

SCENE_TEST(several_children_are_listed_and_none_is_the_holder)
{
    assert_cause(scene_play(scene, wait_for_several), WAIT_CHILD, "cat, sleep", 0);
}

static void wait_for_late_exec(Board *board)
{
    pid_t child = fork();
    if (child == 0) {
        await_change(&board->step, 0);
        execlp("sleep", "sleep", "1000", NULL);
    }
    board->holder = child;
    board->ready = true;
    wait(NULL);
}

SCENE_TEST(the_name_follows_an_exec_that_does_not_wake_the_parent)
{
    assert_cause(scene_play(scene, wait_for_late_exec), WAIT_CHILD, "test_cause_children", board->holder);
    board->step = 1;
    scene_expect_in_time(scene, "sleep", board->holder);
}

static void run_in_shell(Board *board)
{
    const char *script = board->variant & 2 ? "cd /; sleep 1000; true" : "TOKEN=secret sleep 1000";
    board->ready = true;
    if (board->variant & 1)
        MUST(fgetc(popen(script, "r")) == EOF);
    else
        MUST(system(script) == 0);
}

SCENE_TEST(system_and_popen_name_the_program_and_not_the_shell)
{
    for (; board->variant < 4; board->variant++) {
        pid_t waiter = scene_start(scene, run_in_shell), sleeper = sleep_below(waiter);
        await_blocked(first_child_of(waiter));
        bool piped = board->variant & 1;
        assert_cause(scene_look(scene, waiter), piped ? WAIT_PIPE : WAIT_CHILD,
                     piped ? "pipe from sleep" : "sleep", sleeper);
    }
}

/* The child blocks in opening a FIFO, before its exec. */
static void spawn_slowly(Board *board)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, board->path, O_RDONLY, 0);
    MUST(mkfifo(board->path, 0600) == 0);
    board->ready = true;
    posix_spawn(&(pid_t){0}, "/bin/sh", &actions, NULL, (char *[]){"sh", "-c", "c++filt x", NULL}, environ);
}

SCENE_TEST(a_child_is_named_before_its_exec)
{
    pid_t waiter = scene_start(scene, spawn_slowly);
    assert_cause(scene_look(scene, waiter), WAIT_CHILD, "c++filt", first_child_of(waiter));
}

static void be_waiting_shell(Board *board)
{
    board->ready = true;
    execlp("sh", "sh", "-c", "sleep 1000 & wait", NULL);
}

SCENE_TEST(a_shell_waits_for_its_job)
{
    pid_t shell = scene_start(scene, be_waiting_shell), sleeper = sleep_below(shell);
    assert_cause(scene_look(scene, shell), WAIT_CHILD, "sleep", sleeper);
}

static void supervise(Board *board)
{
    spawn("sleep", "1000", NULL);
    board->ready = true;
    sigsuspend(&(sigset_t){0});
}

SCENE_TEST(a_supervisor_in_sigsuspend_only_sleeps)
{
    assert_cause(scene_play(scene, supervise), WAIT_SLEEP, "", 0);
}

static void poll_output_and_errors(Board *board)
{
    int output[2], errors[2];
    MUST(pipe(output) == 0 && pipe(errors) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors[1], STDERR_FILENO);
    board->holder = spawn("sleep", "1000", &actions);
    board->ready = true;
    poll((struct pollfd[]){{output[0], POLLIN, 0}, {errors[0], POLLIN, 0}}, 2, -1);
}

SCENE_TEST(a_poll_on_both_pipes_of_a_child_waits_for_that_child)
{
    assert_cause(scene_play(scene, poll_output_and_errors), WAIT_PIPE, "pipe from sleep", board->holder);
}

static void poll_socket_pair(Board *board)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    spawn("sleep", "1000", &actions);
    board->ready = true;
    poll((struct pollfd[]){{eventfd(0, 0), POLLIN, 0}, {ends[0], POLLIN, 0}}, 2, -1);
}

SCENE_TEST(an_event_loop_names_the_child_that_it_listens_to)
{
    const Cause *cause = scene_play(scene, poll_socket_pair);
    assert_cause(cause, WAIT_POLL, "socket pair from sleep, eventfd", 0);
    assert_int_equal(cause->flags & (WAIT_WATCHES_PROCESS | WAIT_PARTLY_UNKNOWN), WAIT_WATCHES_PROCESS);
}

static void run_pipeline(Board *board)
{
    board->ready = true;
    execlp("sh", "sh", "-c", "sleep 1000 | cat", NULL);
}

SCENE_TEST(a_member_of_a_pipeline_names_its_neighbour)
{
    pid_t shell = scene_start(scene, run_pipeline), sleeper = sleep_below(shell);
    await_blocked(shell);
    g_autoptr(PidList) members = process_children_of_thread(shell);
    assert_int_equal(members->len, 2);
    await_program(pid_list_at(members, 1), "cat");
    assert_cause(scene_look(scene, pid_list_at(members, 1)), WAIT_PIPE, "pipe from sleep", sleeper);
}

static void hold_read_end(Board *board)
{
    close(board->numbers[1]);
    board->ready = true;
    execlp("sleep", "sleep", "1000", NULL);
}

static void fill_pipe(Board *board)
{
    static char bytes[1 << 20];
    close(board->numbers[0]);
    board->ready = true;
    MUST(write(board->numbers[1], bytes, sizeof bytes) < 0);
}

SCENE_TEST(a_full_pipe_names_its_reader_unless_there_are_two)
{
    assert_int_equal(pipe(board->numbers), 0);
    pid_t readers[] = {scene_start(scene, hold_read_end), scene_start(scene, hold_read_end)};
    await_program(readers[0], "sleep");
    await_program(readers[1], "sleep");
    pid_t writer = scene_start(scene, fill_pipe);
    close(board->numbers[0]);
    close(board->numbers[1]);

    assert_cause(scene_look(scene, writer), WAIT_PIPE, "pipe to sleep", 0);
    kill(readers[0], SIGKILL);
    scene_expect_in_time(scene, "pipe to sleep", readers[1]);
}

TEST(a_script_gives_its_programs_and_never_an_argument)
{
    static const char *const cases[][2] = {
        {"c++filt _Z1fv", "c++filt"},
        {"  /usr/bin/curl -u 'me:a;b|c' 2>&1\n", "curl"},
        {"KEY='a secret' exec env A=b \"/opt/my tool\" x", "my tool"},
        {"zcat x.gz|sort -u | python3.11 /srv/job.py secret", "zcat | sort | python3.11 job.py"},
        {"python3 -c 'secret'", "python3"},
        {"echo a\\|secret", "echo"},
        {"cd /; make", NULL},
        {"a && b", NULL},
        {"a || b", NULL},
        {"cat <<END\nsecret | x\nEND", NULL},
        {"echo \"$(a \"|\" secret)\"", NULL},
        {"a # | secret", NULL},
        {"$TOOL x", NULL},
        {"> secret cat", NULL},
        {"env -u secret cat", NULL},
        {"echo 'unfinished", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *programs = shell_script_programs(cases[i][0]);
        assert_string_equal(programs ?: "(none)", cases[i][1] ?: "(none)");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(every_way_to_wait_names_the_child),
        scene_test(several_children_are_listed_and_none_is_the_holder),
        scene_test(the_name_follows_an_exec_that_does_not_wake_the_parent),
        scene_test(system_and_popen_name_the_program_and_not_the_shell),
        scene_test(a_child_is_named_before_its_exec),
        scene_test(a_shell_waits_for_its_job),
        scene_test(a_supervisor_in_sigsuspend_only_sleeps),
        scene_test(a_poll_on_both_pipes_of_a_child_waits_for_that_child),
        scene_test(an_event_loop_names_the_child_that_it_listens_to),
        scene_test(a_member_of_a_pipeline_names_its_neighbour),
        scene_test(a_full_pipe_names_its_reader_unless_there_are_two),
        cmocka_unit_test(a_script_gives_its_programs_and_never_an_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
