/* The time that the kernel spent running or waiting for the program, with the calls that led there. */
#pragma once

#include "analysis/tables/stack_costs.h"

/* The kernel proper as a module, and any function of it that is not known. */
#define KERNEL_NAME "[kernel]"

typedef enum {
    KERNEL_BY_FUNCTION, /* the one that ran, or the one that best names the wait */
    KERNEL_BY_CALL,     /* the user function that entered the kernel, and the program's own line behind it */
    KERNEL_BY_SWITCH,   /* by function, but passing over the scheduler's own, as for a wait */
} KernelKey;

typedef struct {
    const char *function; /* of the kernel; in a group by call, only its first row's */
    const char *module;
    const Stack *stack;    /* the user stack of the heaviest row, or NULL */
    uint32_t shared_depth; /* how many functions, from the program's own outwards, all rows have in common */
    Times times;
    GPtrArray *rows;
    uint64_t heaviest_ns;
} KernelGroup;

/* Of KernelGroup, longest first. It leaves out the rows that are not known to have been in the kernel. */
GPtrArray *kernel_table(const GPtrArray *rows, KernelKey kind);
