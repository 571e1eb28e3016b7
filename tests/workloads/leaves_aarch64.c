/* Its threads block in syscall(), which keeps its return address only in the link register. The call is an
 * epoll_pwait with a timeout, which may not be stopped. With an argument it sleeps under generated code. */
#include "tests/workloads/threads.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum {
    LONG_MS = 600 * 1000
};

static int epoll;
static struct epoll_event event;

#define WAIT(timeout_ms) syscall(SYS_epoll_pwait, epoll, &event, 1, timeout_ms, NULL, 0)

FRAME static void direct(void)
{
    WAIT(LONG_MS); /* line: direct */
    KEEP(0);
}

FRAME static void twice(void)
{
    WAIT(0);
    WAIT(LONG_MS);
    KEEP(0);
}

FRAME static void earlier(void)
{
    WAIT(0);
    KEEP(0);
}

/* Its frame covers the one that `earlier` left. */
FRAME static void roomy(void)
{
    char bytes[512];
    KEEP(bytes);
    WAIT(LONG_MS);
    KEEP(0);
}

FRAME static void by_pointer(void)
{
    char bytes[3000];
    KEEP(bytes);
    WAIT(LONG_MS);
    KEEP(0);
}

/* Nothing on the stack tells these two apart. */
#define TWIN(name)                                                                                           \
    FRAME static void name(void)                                                                             \
    {                                                                                                        \
        char bytes[2000];                                                                                    \
        KEEP(bytes);                                                                                         \
        WAIT(LONG_MS);                                                                                       \
        KEEP(name);                                                                                          \
    }
TWIN(twin)
TWIN(other_twin)

void by_tail_call(void);
__asm__(".type by_tail_call, %function\n"
        "by_tail_call: .cfi_startproc; b direct; .cfi_endproc");

FRAME static void call_through(void (*function)(void))
{
    function();
    KEEP(0);
}

/* As a runtime enters its generated code, this saves other registers above its frame record. */
FRAME static void generated(void)
{
    static const uint32_t function[] = {
        0xa9be53f3, /* stp x19, x20, [sp, #-32]! */
        0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
        0x910003fd, /* mov x29, sp */
        0xaa0003f0, /* mov x16, x0 */
        0xaa0103e0, /* mov x0, x1 */
        0xd63f0200, /* blr x16 */
        0x14000000, /* b . */
    };
    char *code =
        mmap(NULL, sizeof function, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, function, sizeof function);
    __builtin___clear_cache(code, code + sizeof function);
    ((void (*)(unsigned (*)(unsigned), unsigned))code)(sleep, LONG_MS);
    KEEP(0);
}

#define SITUATION(name, ...)                                                                                 \
    FRAME static void *name(void *unused)                                                                    \
    {                                                                                                        \
        __VA_ARGS__;                                                                                         \
        KEEP(0);                                                                                             \
        return unused;                                                                                       \
    }
SITUATION(in_direct, direct())
SITUATION(in_twice, twice())
SITUATION(in_roomy, earlier(), roomy())
SITUATION(in_tail_call, by_tail_call())
SITUATION(in_pointer, call_through(by_pointer))
SITUATION(in_twin, KEEP(other_twin); call_through(twin))

int main(int argc, __attribute__((unused)) char **argv)
{
    static void *(*const situations[])(void *) = {in_direct,    in_twice,   in_roomy,
                                                  in_tail_call, in_pointer, in_twin};
    CHECK((epoll = epoll_create1(0)) >= 0);
    announce_ready();
    if (argc > 1)
        generated();
    for (size_t i = 0; i < sizeof situations / sizeof *situations; i++)
        start_thread(situations[i], NULL);
    await_input();
    return 0;
}
