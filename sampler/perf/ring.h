/* The ring in which the kernel leaves the records of perf events, and the parts of a sample that hold a
 * stack. */
#pragma once

#include "base/cursor.h"
#include "sampler/perf/event.h"
#include "unwind/walk/backtrace.h"

typedef struct PerfRing PerfRing;

/* `size` is a power of two. `event` stays the caller's. NULL and errno on failure; EPERM means the limit on
 * locked memory. */
PerfRing *perf_ring_map(Fd event, size_t size);
void perf_ring_free(PerfRing *ring);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfRing, perf_ring_free)

typedef struct {
    uint32_t type; /* PERF_RECORD_ */
    uint16_t misc;
    Cursor body;
} PerfRecord;

/* False if the ring is empty. The record lasts until the next call, which gives its room back. */
bool perf_ring_next(PerfRing *ring, PerfRecord *record);

typedef void PerfRecordVisitor(PerfRecord record, void *context);

/* Visits every record, and only then gives their room back. Returns how many bytes were free before that. */
size_t perf_ring_drain(PerfRing *ring, PerfRecordVisitor *visit, void *context);

/* For an event with write_backward: the smallest ring, in which the kernel overwrites the oldest records. */
PerfRing *perf_ring_map_backward(Fd event);

/* Makes perf_ring_older go on from the newest record. What it gave holds if this then returns the same. */
uint64_t perf_ring_rewind(PerfRing *ring);
bool perf_ring_older(PerfRing *ring, PerfRecord *record);

/* Takes PERF_SAMPLE_CALLCHAIN off a sample. Its kernel addresses, innermost first, or NULL and a depth of 0.
 * The event must exclude the user's part of the chain. */
const uint64_t *perf_take_kernel_chain(Cursor *sample, size_t *depth);

/* Takes PERF_SAMPLE_REGS_USER, of registers_perf_mask(), off a sample. False for a kernel thread or a 32-bit
 * one. */
bool perf_take_user_registers(Cursor *sample, Registers *registers);

/* The same, and then PERF_SAMPLE_STACK_USER. */
bool perf_take_user_stack(Cursor *sample, Registers *registers, StackCopy *stack);
