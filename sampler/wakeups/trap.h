/* Catches the next few wake-ups of some threads, whoever makes them, at the tracepoint sched_waking. It has
 * an event on each CPU and none on a thread, so it taxes no context switch. */
#pragma once

#include "proc/process.h"
#include "sampler/perf/ring_set.h"

enum {
    TRAP_COUNT = 2,
    TRAP_DESCRIPTORS_PER_CPU = 2,
};

typedef struct {
    uint64_t event_id;
    size_t tid_offset; /* of the woken thread, in the tracepoint's record */
    RingSet *rings;
    GArray *events; /* empty unless it is set */
    guint catches_left;
} Trap;

typedef struct {
    Trap traps[TRAP_COUNT];
    RingSet rings[TRAP_COUNT];
    Fd keepalive;
} TrapSet;

/* Both can take tens of milliseconds, in which the kernel turns the tracepoint on or off. A set that could
 * not be opened has to be closed too. */
bool trap_set_open(TrapSet *set);
void trap_set_close(TrapSet *set);

/* The tracepoint knows threads by their IDs on the host. */
bool trap_knows_our_tids(void);

/* Forgets what it has caught before. `tids` is not empty. */
bool trap_arm(Trap *trap, const PidList *tids);
void trap_disarm(Trap *trap);

static inline bool trap_is_armed(const Trap *trap)
{
    return trap->events && trap->events->len > 0;
}

typedef struct {
    pid_t woken_tid;
    uint64_t time_ns;
    bool in_interrupt; /* then the thread and its user stack have nothing to do with it */
    pid_t pid;         /* of the thread that was on the CPU */
    pid_t tid;
    const uint64_t *kernel_addresses;
    size_t kernel_depth;
    Cursor user_stack; /* for perf_take_user_stack */
} Catch;

/* The oldest that is left, which lasts until the next call. Since the trap was armed, no wake-up before it
 * has been missed. A trap disarms itself once it is full. */
bool trap_next(Trap *trap, Catch *caught);
