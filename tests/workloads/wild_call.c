/* Goes to an address that has no code, and blocks in the crash handler.
 * Usage: wild_call call|tail|return data|ADDRESS */
#include "tests/workloads/workload.h"

#include <signal.h>
#include <string.h>

static void (*volatile callback)(void);
static long data[] = {1};

FRAME static void on_crash(__attribute__((unused)) int number)
{
    announce_ready();
    await_input();
    _exit(0);
}

FRAME static void dispatch(void)
{
    callback();
}

void jump_to(void (*)(void));
void return_to(void (*)(void));

/* return_to leaves a return address on top of the stack, as a stale one may be. */
#if defined(__x86_64__)
__asm__(".text; jump_to: jmp *%rdi; return_to: push %rdi; ret");
#else
__asm__(".text; jump_to: br x0; return_to: mov x30, x0; ret");
#endif

FRAME static void serve(const char *how)
{
    if (strcmp(how, "call") == 0)
        dispatch();
    else if (strcmp(how, "tail") == 0)
        jump_to(callback);
    else
        return_to(callback);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    struct sigaction action = {.sa_handler = on_crash};
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGBUS, &action, NULL) == 0);
    callback = strcmp(argv[2], "data") == 0 ? (void *)data : (void *)strtoul(argv[2], NULL, 0);
    serve(argv[1]);
    return 1;
}
