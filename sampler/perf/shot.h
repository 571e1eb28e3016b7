/* One perf sample of one thread. An attached event taxes every context switch of its thread, so it is
 * worth keeping for the next sample only if those are few. An event on a CPU taxes none, but may find another
 * thread there. Both count time in software and need no hardware counters. */
#pragma once

#include "sampler/perf/event.h"
#include "unwind/walk/backtrace.h"

typedef enum {
    PERF_NONE,
    PERF_USER_ONLY, /* the timer is ignored until it finds the thread in user code */
    PERF_WITH_KERNEL,
} PerfAccess;

/* Tries what this user may do, and sets errno for PERF_NONE. While `*keepalive` is open the kernel keeps its
 * scheduler hooks on; turning them on takes milliseconds. */
PerfAccess perf_probe(Fd *keepalive);

typedef struct PerfShot PerfShot;

/* NULL and errno on failure. `stack_size` is how much stack the thread is expected to use. */
PerfShot *perf_shot_open(pid_t tid, PerfAccess access, size_t stack_size);
/* The same for whatever runs on a CPU. It needs CAP_PERFMON, or perf_event_paranoid 0. */
PerfShot *perf_shot_open_on_cpu(unsigned cpu, size_t stack_size);
void perf_shot_free(PerfShot *shot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfShot, perf_shot_free)

/* ANY_CPU for a thread's own shot. */
int perf_shot_cpu(const PerfShot *shot);

/* The sample is taken once the thread, or the CPU, has run for some microseconds more. One of any other
 * thread than `tid` is dropped unread. */
void perf_shot_arm(PerfShot *shot, pid_t tid);

/* For a shot on a CPU, which fires whatever runs there: waits for that, and tells whether it was the thread.
 */
bool perf_shot_has_hit(PerfShot *shot);

/* Readies a shot that has been armed for another sample, and forgets its last. False if it cannot be used
 * again. */
bool perf_shot_reset(PerfShot *shot);
bool perf_shot_has_room(const PerfShot *shot, size_t stack_size);

/* Polls readable when the sample is there, or once for an earlier one, and hangs up when the thread exits. */
Fd perf_shot_fd(const PerfShot *shot);

/* The pointers last until the shot is reset. */
typedef struct {
    bool was_off_cpu; /* when the shot was armed */
    bool has_slept;   /* since then, before any sample */
    bool taken;       /* the rest is set only if so */
    bool in_kernel;
    bool is_late; /* the timer had to fire several times, so the thread was in the kernel when armed */
    bool has_registers;
    Registers registers;
    StackCopy stack;
    const uint64_t *kernel_addresses;
    size_t kernel_depth;
} PerfSample;

PerfSample perf_shot_read(PerfShot *shot);

/* True if the thread has run for so long without a sample that the timer is only slowing it down. */
bool perf_shot_is_futile(const PerfShot *shot);
