/* What the workloads share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its frame and its name. */
#if defined(__clang__)
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noipa))
#endif

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(99)))

static inline uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Computes in the calling function itself. */
__attribute__((always_inline)) static inline void spin_ns(uint64_t duration_ns)
{
    for (uint64_t end_ns = now_ns() + duration_ns; now_ns() < end_ns;)
        for (volatile int i = 0; i < 500; i = i + 1) {
        }
}

static inline void announce_ready(void)
{
    puts("ready");
    fflush(stdout);
}

/* Blocks until the test writes a byte or closes the pipe. */
__attribute__((always_inline)) static inline void await_input(void)
{
    char byte;
    CHECK(read(STDIN_FILENO, &byte, 1) >= 0);
}
