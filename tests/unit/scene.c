#include "tests/unit/scene.h"

#include "base/clock.h"
#include "proc/process.h"
#include "recording/old_resource.h"
#include "runtime/runtime.h"
#include "sampler/cause/finder.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define DEADLINE_NS (30 * NS_PER_S)
#define UNTIL(condition)                                                                                     \
    for (uint64_t deadline_ns = clock_now_ns() + DEADLINE_NS; !(condition); g_usleep(200))                   \
    MUST(clock_now_ns() < deadline_ns)

struct Scene {
    Board *board;
    char *folder;
    PidList *started;
    CauseFinder *finder;
    ModuleCache *modules;
    uint64_t now_ns;
    /* Of the last look: */
    Waiter waiter;
    ProcSyscall call;
    char wchan[128];
    Cause on_tick;
    Cause completed;
};

int scene_set_up(void **state)
{
    Scene *scene = *state = g_new0(Scene, 1);
    scene->board = mmap(NULL, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    scene->folder = g_dir_make_tmp("wallprof-XXXXXX", NULL);
    snprintf(scene->board->path, sizeof scene->board->path, "%s/a file", scene->folder);
    scene->started = pid_list_new();
    scene->finder = cause_finder_new();
    scene->modules = module_cache_new(runtime_table);
    return prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void forget_look(Scene *scene)
{
    cause_clear(&scene->on_tick);
    cause_clear(&scene->completed);
    g_clear_pointer(&scene->waiter.space, address_space_free);
}

int scene_tear_down(void **state)
{
    Scene *scene = *state;
    for (unsigned i = 0; i < scene->started->len; i++)
        kill(-pid_list_at(scene->started, i), SIGKILL);
    while (wait(NULL) > 0) {
    }
    forget_look(scene);
    module_cache_free(scene->modules);
    cause_finder_free(scene->finder);
    g_array_unref(scene->started);
    unlink(scene->board->path);
    rmdir(scene->folder);
    g_free(scene->folder);
    munmap(scene->board, sizeof(Board));
    g_free(scene);
    return 0;
}

Board *scene_board(Scene *scene)
{
    return scene->board;
}

static bool read_call(pid_t tid, ProcSyscall *call)
{
    char text[256];
    return process_read(tid, "syscall", text, sizeof text) > 0 && proc_parse_syscall(text, call) &&
           !call->running;
}

void await_blocked(pid_t tid)
{
    ProcSyscall call;
    UNTIL(read_call(tid, &call));
}

void await_change(const _Atomic int *value, int from)
{
    UNTIL(*value != from);
}

void await_program(pid_t pid, const char *name)
{
    ProcStat stat;
    UNTIL(proc_read_stat(pid, pid, &stat) && strcmp(stat.name, name) == 0 && stat.state == 'S');
}

void sleep_forever(void)
{
    /* Unlike pause, this is the same system call on every CPU. */
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (;;)
        sigsuspend(&blocked);
}

pid_t scene_start(Scene *scene, Actor *actor)
{
    scene->board->ready = false;
    pid_t pid = fork();
    if (pid == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        actor(scene->board);
        abort();
    }
    setpgid(pid, pid);
    pid_list_add(scene->started, pid);
    UNTIL(scene->board->ready);
    await_blocked(pid);
    return pid;
}

static const Cause *complete(Scene *scene)
{
    cause_clear(&scene->completed);
    scene->completed = cause_copy(&scene->on_tick);
    cause_complete(scene->finder, &scene->completed);
    return &scene->completed;
}

const Cause *scene_look(Scene *scene, pid_t pid)
{
    forget_look(scene);
    ProcStat stat;
    UNTIL(read_call(pid, &scene->call) && proc_read_stat(pid, pid, &stat) && stat.state != 'R');
    process_read(pid, "wchan", scene->wchan, sizeof scene->wchan);
    scene->waiter = (Waiter){
        .pid = pid,
        .tid = pid,
        .state = stat.state,
        .call = &scene->call,
        .wchan = scene->wchan,
        .space = address_space_open(scene->modules, pid, pid),
    };
    scene->on_tick = cause_find(scene->finder, &scene->waiter);
    return complete(scene);
}

const Cause *scene_play(Scene *scene, Actor *actor)
{
    return scene_look(scene, scene_start(scene, actor));
}

const Cause *scene_tick(Scene *scene)
{
    scene->now_ns += 60 * NS_PER_S;
    return cause_refresh(scene->finder, &scene->waiter, &scene->on_tick, scene->now_ns) ? complete(scene)
                                                                                        : NULL;
}

void assert_typed_like_label(const Cause *cause)
{
    const char *peer = NULL;
    ResourceType type = old_resource_type(cause->kind, cause->resource ?: "", &peer);
    if (!cause->resource || cause->resource_type == RESOURCE_UNKNOWN_SOCKET)
        return;
    bool is_open_pipe = cause->kind == WAIT_PIPE && cause->detail;
    assert_int_equal(cause->resource_type, is_open_pipe ? RESOURCE_PIPE : type);
    if (peer)
        assert_string_equal(cause->peer, peer);
}

void scene_expect_in_time(Scene *scene, const char *resource, pid_t holder_tid)
{
    const Cause *cause = &scene->completed;
    for (uint64_t deadline_ns = clock_now_ns() + DEADLINE_NS; clock_now_ns() < deadline_ns; g_usleep(1000)) {
        if (cause->holder_tid == holder_tid && g_strcmp0(cause->resource, resource) == 0)
            break;
        scene_tick(scene);
    }
    assert_cause(cause, cause->kind, resource, holder_tid);
}

int scene_open_file(const Board *board)
{
    int fd = open(board->path, O_RDWR | O_CREAT, 0600);
    MUST(fd >= 0);
    return fd;
}
