/* What only a recording of the whole system has: the CPUs' time, and waits that come before all others. */
#pragma once

#include "analysis/tables/groups.h"

typedef struct {
    uint32_t number;
    uint64_t use_ns[CPU_USE_COUNT];
} Cpu;

/* Sets of CpuUse. */
enum {
    CPU_BUSY = 1 << CPU_USER | 1 << CPU_KERNEL,
    CPU_INTERRUPTS = 1 << CPU_HARD_IRQ | 1 << CPU_SOFT_IRQ,
    CPU_UNUSED = 1 << CPU_IOWAIT | 1 << CPU_IDLE,
    CPU_ANY_USE = (1 << CPU_USE_COUNT) - 1,
};

/* Of Cpu, by number: those that have time in the query's range. No other filter applies. */
GArray *system_cpus(const Query *query);
Cpu system_cpus_sum(const GArray *cpus);
uint64_t cpu_time_ns(const Cpu *cpu, unsigned uses);

/* False once a filter has picked processes or threads, which are then shown like any target. */
bool system_is_subject(const Query *query);

/* A parent in vfork is in state D too, but only waits for its child. */
bool row_is_uninterruptible(const Row *row);

/* The waits of a first screen. Both hold Groups, longest first. */
typedef struct {
    GPtrArray *uninterruptible; /* empty unless the system is the subject */
    GPtrArray *others;
} SortedWaits;

/* `rows` are the query's, or made from them. */
SortedWaits system_sort_waits(const Query *query, const GPtrArray *rows);
void sorted_waits_clear(SortedWaits *waits);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SortedWaits, sorted_waits_clear)

/* If the system is the subject, moves the Groups of uninterruptible waits to the front. */
void system_put_uninterruptible_first(const Query *query, GPtrArray *groups);

/* Whether the kernel stack shows a writer that waits for its file system to be thawed. */
bool kernel_stack_awaits_thaw(const Stack *kernel_stack);
