/* Each thread blocks for good in a function whose machine code makes loops easy to lose or to invent.
 * Comments mark each loop's first and last line with code. */
#include "tests/workloads/workload.h"

#include <pthread.h>
#include <semaphore.h>

static volatile int sink;
static volatile int rounds = 9;
static sem_t arrived;

FRAME static void rest(void)
{
    sem_post(&arrived);
    pause();
}

FRAME static int next(int value)
{
    return value + sink;
}

__attribute__((cold)) FRAME static void rest_rarely(void)
{
    rest();
}

__attribute__((noreturn)) FRAME static void give_up(void)
{
    _exit(1);
}

FRAME static void nested(int count)
{
    for (int i = 0; i < count; i++) {        /* nested { */
        for (int j = 0; j < rounds; j++) {   /* nested_middle { */
            for (int k = 0; k < rounds; k++) /* nested_inner { */
                rest();                      /* nested_inner } */
            next(j);                         /* nested_middle } */
        }
        next(i); /* nested } */
    }
}

FRAME static void switching(int count)
{
    for (int i = 0; i < count; i++) { /* switching { */
        switch (next(i + 5)) {
        case 1:
            sink = next(11) * 3;
            break;
        case 2:
            sink = next(23) + 5;
            break;
        case 5:
            rest();
            break;
        case 3:
            sink = next(37) ^ 7;
            break;
        case 4:
            sink = next(41) / 9;
            break;
        case 0:
            sink = next(53) % 6;
            break;
        default:
            break;
        }
        next(count); /* switching } */
    }
}

FRAME static void with_cold_part(int count)
{
    for (int i = 0; i < count; i++) { /* with_cold_part { */
        if (next(i) == 0)
            rest_rarely();
        next(count); /* with_cold_part } */
    }
}

/* Its gotos make a loop that has no first or last line. */
FRAME static void interpreting(int count)
{
    static const void *const steps[] = {&&wait, &&add, &&stop};
    goto *steps[sink];
add:
    next(count);
    goto *steps[sink];
wait:
    rest();
    goto *steps[sink];
stop:
    next(0);
}

__attribute__((always_inline)) static inline void inlined(void)
{
    for (int i = 0; i < rounds; i++) /* inlined { */
        rest();                      /* inlined } */
}

FRAME static void inlining(int count)
{
    for (int i = 0; i < count; i++) { /* inlining { */
        inlined();
        next(i); /* inlining } */
    }
}

/* The unlikely block is laid out last, and jumps back. */
FRAME static void jumping_back(int count)
{
    if (__builtin_expect(next(count) == count, 0))
        rest();
    next(count);
}

/* The loop's unlikely block is laid out after the last call, and so seems to follow it. */
#define ENDING_WITH(call)                                                                                    \
    for (int i = 0; i < count; i++)                                                                          \
        if (__builtin_expect(next(i) < 0, 0))                                                                \
            sink = next(count);                                                                              \
    rest();                                                                                                  \
    call

FRAME static void exiting(int count)
{
    ENDING_WITH(exit(1));
}

FRAME static void giving_up(int count)
{
    ENDING_WITH(give_up());
}

static void *run(void *shape)
{
    (*(void (**)(int))shape)(rounds);
    return NULL;
}

int main(void)
{
    static void (*shapes[])(int) = {nested,   switching,    with_cold_part, interpreting,
                                    inlining, jumping_back, exiting,        giving_up};
    sem_init(&arrived, 0, 0);
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, run, &shapes[i]) == 0);
        CHECK(sem_wait(&arrived) == 0);
    }
    announce_ready();
    await_input();
}
