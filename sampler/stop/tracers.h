/* Threads that perform stops, one at a time each. A thread that will not stop then holds up nobody else, and
 * its stop can be cancelled, which takes the exit of its tracer. Call these from one thread. */
#pragma once

#include "base/fd.h"
#include "sampler/stop/stop.h"

typedef struct Tracers Tracers;

Tracers *tracers_new(void);

/* Lets go of every thread. */
void tracers_free(Tracers *tracers);

/* Polls readable when `tracers_take_finished` has something. */
Fd tracers_fd(const Tracers *tracers);

/* The stop is the tracers' until it is taken back. */
void tracers_submit(Tracers *tracers, Stop *stop);

/* NULL if none has finished. */
Stop *tracers_take_finished(Tracers *tracers);

/* It will finish soon, unless its tracer is itself stuck in the kernel. */
void tracers_cancel(Tracers *tracers, Stop *stop);
void tracers_cancel_all(Tracers *tracers);

bool tracers_are_idle(const Tracers *tracers);
