/* One wake-up, as the tick leaves it, and the naming of who made it. */
#pragma once

#include "sampler/naming/observation.h"
#include "sampler/naming/thread_ids.h"

typedef struct {
    WakeupEvent event; /* without its ids; any interrupt is WAKER_INTERRUPT */
    Observation *wait; /* that it ended */
    pid_t pid;         /* of a thread that made it */
    pid_t tid;
    CallStack *stack;         /* of that thread, or NULL */
    GBytes *kernel_addresses; /* of an interrupt: uint64_t, innermost first */
    const char *remedy;       /* a constant, or NULL */
} Waking;

void waking_free(Waking *waking);

/* The thread that made it, profiled or not; 0 for none. */
ThreadId waking_thread(const Waking *waking, ThreadIds *thread_ids);

/* From an interrupt's kernel functions, innermost first, with spaces between them. */
WakerSource waking_interrupt_source(const char *names);
