#include "base/kernel_abi.h"
#include "proc/process.h"
#include "sampler/cause/finder.h"
#include "sampler/cause/io/watched.h"
#include "tests/unit/scene.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

static void read_forever(Board *board, int fd)
{
    char bytes[1024];
    board->ready = true;
    MUST(read(fd, bytes, sizeof bytes) < 0);
}

static void read_special(Board *board)
{
    int controller, terminal;
    MUST(openpty(&controller, &terminal, board->variant == 3 ? board->path : NULL, NULL, NULL) == 0);
    const int fds[] = {eventfd(0, 0), timerfd_create(CLOCK_MONOTONIC, 0), inotify_init(), terminal};
    read_forever(board, fds[board->variant]);
}

SCENE_TEST(a_read_is_of_the_kind_of_its_descriptor)
{
    assert_cause(scene_play(scene, read_special), WAIT_POLL, "eventfd", 0);
    board->variant++;
    assert_cause(scene_play(scene, read_special), WAIT_SLEEP, "timerfd", 0);
    board->variant++;
    assert_cause(scene_play(scene, read_special), WAIT_POLL, "inotify", 0);
    board->variant++;
    assert_cause(scene_play(scene, read_special), WAIT_TERMINAL, board->path, 0);
    board->path[0] = '\0';
}

static void *reuse_descriptor(void *data)
{
    Board *board = data;
    await_change(&board->step, 0);
    dup2(scene_open_file(board), board->numbers[0]);
    board->step = 2;
    sleep_forever();
}

static void read_own_pipe(Board *board)
{
    pthread_t thread;
    MUST(pipe(board->numbers) == 0 && pthread_create(&thread, NULL, reuse_descriptor, board) == 0);
    read_forever(board, board->numbers[0]);
}

SCENE_TEST(a_number_that_was_reused_during_the_wait_gives_no_name)
{
    pid_t waiter = scene_start(scene, read_own_pipe);
    assert_cause(scene_look(scene, waiter), WAIT_PIPE, "pipe from itself", 0);
    board->step = 1;
    await_change(&board->step, 1);
    assert_cause(scene_look(scene, waiter), WAIT_PIPE, "", 0);
}

static void open_fifo(Board *board)
{
    g_autofree char *folder = g_path_get_dirname(board->path);
    MUST(mkfifo(board->path, 0600) == 0 && chdir(folder) == 0);
    board->ready = true;
    int fd = open("./a file", O_RDONLY);
    board->step = 1;
    read_forever(board, fd);
}

static void hold_fifo(Board *board)
{
    MUST(open(board->path, O_WRONLY) >= 0);
    board->ready = true;
    sleep_forever();
}

SCENE_TEST(a_fifo_is_named_when_opened_and_has_a_holder_when_read)
{
    pid_t waiter = scene_start(scene, open_fifo);
    assert_cause(scene_look(scene, waiter), WAIT_PIPE, board->path, 0);
    pid_t writer = scene_start(scene, hold_fifo);
    await_change(&board->step, 0);
    assert_cause(scene_look(scene, waiter), WAIT_PIPE, board->path, writer);
}

static void send_file_to_pipe(Board *board)
{
    int file = scene_open_file(board), ends[2];
    MUST(ftruncate(file, 1 << 20) == 0 && pipe(ends) == 0);
    while (lseek(file, 0, SEEK_CUR) < fcntl(ends[1], F_GETPIPE_SZ))
        sendfile(ends[1], file, NULL, 1 << 20);
    board->ready = true;
    sendfile(ends[1], file, NULL, 1 << 20);
}

SCENE_TEST(sendfile_names_the_side_that_blocks)
{
    const Cause *cause = scene_play(scene, send_file_to_pipe);
    assert_cause(cause, WAIT_PIPE, "pipe to itself", 0);
    assert_int_equal(cause->flags, WAIT_WRITING);
}

static void watch(Board *board)
{
    int count = board->numbers[0], ends[2], epoll = epoll_create1(0);
    MUST(pipe(ends) == 0);
    struct pollfd entries[] = {{eventfd(0, 0), POLLIN, 0}, {ends[0], POLLIN, 0}, {inotify_init(), POLLIN, 0}};
    fd_set set;
    FD_ZERO(&set);
    for (int i = 0; i < count; i++) {
        FD_SET(entries[i].fd, &set);
        epoll_ctl(epoll, EPOLL_CTL_ADD, entries[i].fd, &(struct epoll_event){.events = EPOLLIN});
    }
    board->ready = true;
    if (board->variant == 0)
        poll(entries, count, 1000 * 1000);
    else if (board->variant == 1)
        select(FD_SETSIZE, &set, NULL, NULL, &(struct timeval){.tv_sec = 1000});
    else
        epoll_wait(epoll, &(struct epoll_event){0}, 1, 1000 * 1000);
}

SCENE_TEST(poll_select_and_epoll_name_what_they_watch)
{
    for (; board->variant < 3; board->variant++) {
        board->numbers[0] = 0;
        assert_cause(scene_play(scene, watch), WAIT_SLEEP, "", 0);
        board->numbers[0] = 3;
        const Cause *cause = scene_play(scene, watch);
        assert_cause(cause, WAIT_POLL, "eventfd, inotify, pipe", 0);
        assert_int_equal(cause->flags, WAIT_TIMED);
    }
}

static void watch_too_many(Board *board)
{
    static struct pollfd entries[WATCHED_MOST + 1];
    board->step =
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){G_N_ELEMENTS(entries), G_N_ELEMENTS(entries)}) == 0;
    int fd = eventfd(0, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        entries[i] = (struct pollfd){fd, POLLIN, 0};
    board->ready = true;
    poll(entries, board->step ? G_N_ELEMENTS(entries) : 1, -1);
}

SCENE_TEST(a_set_that_is_too_large_to_read_is_marked_as_unknown)
{
    const Cause *cause = scene_play(scene, watch_too_many);
    if (!board->step)
        skip();
    assert_cause(cause, WAIT_POLL, "many descriptors", 0);
    assert_int_equal(cause->flags, WAIT_PARTLY_UNKNOWN);
}

static void wait_in_ring(Board *board)
{
    struct io_uring_params ring = {0};
    int fd = (int)syscall(SYS_io_uring_setup, 1, &ring), ends[2];
    board->step = fd >= 0;
    if (fd < 0)
        read_forever(board, eventfd(0, 0));
    char *queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, sizeof *entry, PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
    MUST(pipe(ends) == 0);
    *entry =
        (struct io_uring_sqe){.opcode = IORING_OP_READ, .fd = ends[0], .addr = (uintptr_t)ends, .len = 1};
    *(uint32_t *)(queue + ring.sq_off.tail) = 1;
    MUST(syscall(SYS_io_uring_enter, fd, 1, 0, 0, NULL, 0) == 1);
    board->ready = true;
    syscall(SYS_io_uring_enter, fd, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0);
}

SCENE_TEST(io_uring_names_its_waiting_operations)
{
    const Cause *cause = scene_play(scene, wait_in_ring);
    if (!board->step)
        skip();
    assert_cause(cause, WAIT_POLL, "io_uring: read", 0);
}

static bool has_polling_thread(void)
{
    char name[32];
    g_autoptr(DIR) threads = process_open_folder(getpid(), "task");
    for (pid_t tid; (tid = process_next_number(threads)) >= 0;)
        if (process_read(tid, "comm", name, sizeof name) > 0 && g_str_has_prefix(name, "iou-sqp"))
            return true;
    return false;
}

static void wait_beside_polled_ring(Board *board)
{
    if (syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){.flags = IORING_SETUP_SQPOLL}) >= 0)
        while (!has_polling_thread())
            sched_yield();
    wait_in_ring(board);
}

SCENE_TEST(no_ring_is_printed_in_a_process_with_a_polling_thread)
{
    const Cause *cause = scene_play(scene, wait_beside_polled_ring);
    if (!board->step)
        skip();
    assert_cause(cause, WAIT_POLL, "io_uring", 0);
}

static void touch_missing_page(Board *board)
{
    int fd = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    size_t size = sysconf(_SC_PAGESIZE);
    volatile char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = {{(uintptr_t)page, size}, UFFDIO_REGISTER_MODE_MISSING, 0};
    board->step = ioctl(fd, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0 &&
                  ioctl(fd, UFFDIO_REGISTER, &range) == 0;
    board->ready = true;
    *page = 1;
    sleep_forever();
}

SCENE_TEST(a_wait_outside_any_call_is_a_page_fault)
{
    const Cause *cause = scene_play(scene, touch_missing_page);
    if (!board->step)
        skip();
    assert_cause(cause, WAIT_PAGE_FAULT, "userfaultfd", 0);
}

static void debug_child(Board *board)
{
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        raise(SIGSTOP);
    }
    waitpid(child, NULL, 0);
    board->holder = child;
    board->ready = true;
    sleep_forever();
}

SCENE_TEST(a_thread_in_a_debugger_is_held_by_it)
{
    pid_t debugger = scene_start(scene, debug_child);
    assert_cause(scene_look(scene, board->holder), WAIT_STOPPED, "", debugger);
}

static void take_flock(Board *board)
{
    int fd = scene_open_file(board);
    board->ready = true;
    flock(fd, LOCK_EX);
    sleep_forever();
}

SCENE_TEST(flock_names_the_path_and_follows_the_holder)
{
    pid_t first = scene_start(scene, take_flock), second = scene_start(scene, take_flock);
    const Cause *cause = scene_play(scene, take_flock);
    assert_cause(cause, WAIT_LOCK, board->path, first);
    assert_int_equal(cause->flags, WAIT_HOLDER_IS_PROCESS | WAIT_HOLDER_EXCLUSIVE);
    assert_string_equal(cause->holder_state, "sleeping in rt_sigsuspend");
    kill(first, SIGKILL);
    scene_expect_in_time(scene, board->path, second);
}

/* As `exec 9>file; flock 9` does in a shell. */
static void have_child_take_flock(Board *board)
{
    int fd = scene_open_file(board);
    if (fork() == 0)
        _exit(flock(fd, LOCK_EX));
    wait(NULL);
    board->ready = true;
    sleep_forever();
}

SCENE_TEST(a_flock_outlives_the_process_that_took_it)
{
    pid_t heir = scene_start(scene, have_child_take_flock);
    assert_cause(scene_play(scene, take_flock), WAIT_LOCK, board->path, heir);
}

static void lock_ten_bytes(Board *board)
{
    int fd = scene_open_file(board);
    lseek(fd, board->numbers[0], SEEK_SET);
    board->ready = true;
    fcntl(fd, board->variant, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_CUR, .l_len = 10});
    sleep_forever();
}

SCENE_TEST(a_range_lock_names_the_holder_of_that_range)
{
    pid_t holders[4];
    for (int i = 0; i < 4; i++) {
        board->variant = i % 2 ? F_OFD_SETLKW : F_SETLKW;
        board->numbers[0] = 10 * i;
        holders[i] = scene_start(scene, lock_ten_bytes);
    }
    for (int i = 0; i < 4; i++) {
        board->variant = i / 2 ? F_OFD_SETLKW : F_SETLKW;
        board->numbers[0] = 10 * i;
        assert_cause(scene_play(scene, lock_ten_bytes), WAIT_LOCK, board->path, holders[i]);
    }
}

static void take_semaphore(Board *board)
{
    board->ready = true;
    semop(board->numbers[0], &(struct sembuf){.sem_op = -1, .sem_flg = (short)board->variant}, 1);
    sleep_forever();
}

SCENE_TEST(a_system_v_semaphore_has_a_holder_only_when_used_as_a_lock)
{
    int set = board->numbers[0] = semget(IPC_PRIVATE, 1, 0600);
    semctl(set, 0, SETVAL, 1);
    board->variant = SEM_UNDO;
    pid_t holder = scene_start(scene, take_semaphore);
    g_auto(Cause) as_lock = cause_copy(scene_play(scene, take_semaphore));
    board->variant = 0;
    const Cause *as_signal = scene_play(scene, take_semaphore);
    semctl(set, 0, IPC_RMID);

    g_autofree char *name = g_strdup_printf("semaphore 0 of set %d", set);
    assert_cause(&as_lock, WAIT_LOCK, name, holder);
    assert_cause(as_signal, WAIT_CONDITION, name, 0);
}

TEST(without_the_call_the_kernel_function_gives_the_kind)
{
    g_autoptr(CauseFinder) finder = cause_finder_new();
    g_auto(Cause) cause = cause_find(finder, &(Waiter){.state = 'D', .wchan = "jbd2_log_wait_commit"});
    assert_cause(&cause, WAIT_DISK, "", 0);
    assert_int_equal(cause.flags, WAIT_UNINTERRUPTIBLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(a_read_is_of_the_kind_of_its_descriptor),
        scene_test(a_number_that_was_reused_during_the_wait_gives_no_name),
        scene_test(a_fifo_is_named_when_opened_and_has_a_holder_when_read),
        scene_test(sendfile_names_the_side_that_blocks),
        scene_test(poll_select_and_epoll_name_what_they_watch),
        scene_test(a_set_that_is_too_large_to_read_is_marked_as_unknown),
        scene_test(io_uring_names_its_waiting_operations),
        scene_test(no_ring_is_printed_in_a_process_with_a_polling_thread),
        scene_test(a_wait_outside_any_call_is_a_page_fault),
        scene_test(a_thread_in_a_debugger_is_held_by_it),
        scene_test(flock_names_the_path_and_follows_the_holder),
        scene_test(a_flock_outlives_the_process_that_took_it),
        scene_test(a_range_lock_names_the_holder_of_that_range),
        scene_test(a_system_v_semaphore_has_a_holder_only_when_used_as_a_lock),
        cmocka_unit_test(without_the_call_the_kernel_function_gives_the_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
