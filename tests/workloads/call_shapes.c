/* Functions that an optimiser or the loader has reshaped, each called CALLS times. */
#include "tests/workloads/workload.h"

#include <string.h>

enum {
    CALLS = 300
};

static volatile int sink;

__attribute__((always_inline)) static inline void always_inlined(void)
{
    sink = 1;
}

/* Inlined at one place, and called through a pointer at another. */
__attribute__((always_inline)) static inline void partly_inlined(void)
{
    sink = 2;
}

static void (*volatile pointer)(void) = partly_inlined;

/* The names that gcc gives to the clones and fragments of a function. */
FRAME void clone_one(void) __asm__("cloned.constprop.0");
FRAME void clone_two(void) __asm__("cloned.isra.0");
FRAME void cold_half(void) __asm__("split.cold");
FRAME void tail_half(void) __asm__("split.part.0");

void clone_one(void)
{
    sink = 3;
}

void clone_two(void)
{
    sink = 4;
}

void cold_half(void)
{
    sink = 5;
}

void tail_half(void)
{
    sink = 6;
}

FRAME void split(void)
{
    cold_half();
    tail_half();
}

extern void split_alias(void) __attribute__((alias("split")));

FRAME static void chosen_variant(void)
{
    sink = 7;
}

__attribute__((used)) static void (*choose(void))(void)
{
    return chosen_variant;
}

void indirect(void) __attribute__((ifunc("choose")));

#if defined(__x86_64__)
/* Never called: their first instructions cannot be probed. */
__asm__(
    ".pushsection .text; .type vectorised, @function; vectorised: vpcmpeqb %xmm1, %xmm1, %xmm0; 1: jmp 1b;"
    ".size vectorised, . - vectorised;"
    ".type locked, @function; locked: lock incl (%rdi); ret; .size locked, . - locked; .popsection");
#endif

static char *(*volatile find_last)(const char *, int) = strrchr;

FRAME void host(void)
{
    always_inlined();
    partly_inlined();
}

int main(void)
{
    for (int i = 0; i < CALLS; i++) {
        host();
        pointer();
        clone_one();
        clone_two();
        split();
        indirect();
        find_last("text", 't');
    }
    return 0;
}
