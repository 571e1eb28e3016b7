/* awkward SITUATION [NUMBER]: blocks or computes where a stack is hard to walk. */
#include "tests/workloads/workload.h"

#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <ucontext.h>

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static char other_stack[256 * 1024];

FRAME static void block(void)
{
    announce_ready();
    await_input();
}

FRAME static void compute(void)
{
    announce_ready();
    for (;;)
        KEEP(0);
}

FRAME static void handler(__attribute__((unused)) int number)
{
    block();
}

FRAME static void interrupted(void)
{
    __builtin_trap();
}

FRAME static void in_handler(long on_other_stack)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL) == 0);
    struct sigaction action = {.sa_handler = handler, .sa_flags = on_other_stack ? SA_ONSTACK : 0};
    CHECK(sigaction(SIGILL, &action, NULL) == 0 && sigaction(SIGTRAP, &action, NULL) == 0);
    interrupted();
}

/* Computes at the bottom if the depth is negative. */
FRAME static void recurse(long depth)
{
    if (labs(depth) > 1)
        recurse(depth > 0 ? depth - 1 : depth + 1);
    else
        (depth > 0 ? block : compute)();
    KEEP(0);
}

FRAME static void huge_frame(long computes)
{
    char bytes[1 << 20];
    KEEP(bytes);
    (computes ? compute : block)();
}

FRAME static void read_clock(__attribute__((unused)) long number)
{
    announce_ready();
    for (;;)
        now_ns();
}

/* musl has no contexts. */
#pragma weak getcontext
#pragma weak makecontext
#pragma weak swapcontext

FRAME static void coroutine(void)
{
    block();
}

FRAME static void in_coroutine(__attribute__((unused)) long number)
{
    ucontext_t caller, context;
    CHECK(getcontext(&context) == 0);
    context.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    context.uc_link = &caller;
    makecontext(&context, coroutine, 0);
    CHECK(swapcontext(&caller, &context) == 0);
}

FRAME static void in_vfork(__attribute__((unused)) long number)
{
    if (vfork() == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        block();        // NOLINT(clang-analyzer-unix.Vfork)
        _exit(0);
    }
}

/* The child blocks before its exec, in opening a FIFO. */
FRAME static void in_spawn(__attribute__((unused)) long number)
{
    posix_spawn_file_actions_t actions;
    CHECK(mkfifo("fifo", 0600) == 0 && posix_spawn_file_actions_init(&actions) == 0);
    CHECK(posix_spawn_file_actions_addopen(&actions, 0, "fifo", O_RDONLY, 0) == 0);
    announce_ready();
    CHECK(posix_spawn(&(pid_t){0}, "/bin/true", &actions, NULL, (char *[]){"true", NULL}, NULL) == 0);
}

FRAME static void with_alloca(size_t size, int blocks)
{
    char *bytes = alloca(size);
    KEEP(bytes);
    if (blocks) {
        announce_ready();
        CHECK(read(STDIN_FILENO, bytes, 1) >= 0);
    }
}

FRAME static void earlier_caller(void)
{
    char bytes[2048];
    KEEP(bytes);
    with_alloca(16, 0);
}

/* With `decoy`, an earlier call leaves its return address inside the later call's frame. */
FRAME static void in_alloca(long decoy)
{
    if (decoy)
        earlier_caller();
    with_alloca(2200, 1);
}

FRAME static void realigned(void)
{
    _Alignas(512) char bytes[512];
    announce_ready();
    CHECK(read(STDIN_FILENO, bytes, 1) >= 0);
}

FRAME static void in_realigned(__attribute__((unused)) long number)
{
    realigned();
}

/* Overwrites its return address and what lies above. */
FRAME static void smashed(long filler)
{
    volatile long *words = __builtin_frame_address(0);
    for (int i = 0; i < 16; i++)
        words[i] = filler;
    block();
}

/* Its frame names itself as its caller. */
FRAME static void close_loop(void **record)
{
    record[0] = record;
    record[1] = __builtin_return_address(0);
    block();
}

FRAME static void looped(__attribute__((unused)) long number)
{
    close_loop(__builtin_frame_address(0));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long);
    } situations[] = {
        {"handler", in_handler},     {"recurse", recurse}, {"huge", huge_frame}, {"clock", read_clock},
        {"coroutine", in_coroutine}, {"vfork", in_vfork},  {"spawn", in_spawn},  {"alloca", in_alloca},
        {"realigned", in_realigned}, {"smashed", smashed}, {"looped", looped},
    };
    for (size_t i = 0; i < sizeof situations / sizeof *situations; i++)
        if (strcmp(argv[1], situations[i].name) == 0)
            situations[i].run(argc > 2 ? strtol(argv[2], NULL, 0) : 0);
    return 0;
}
