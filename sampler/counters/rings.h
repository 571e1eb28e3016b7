/* The rings into which all sampling events write, two for each CPU. */
#pragma once

#include "sampler/perf/ring.h"

/* Events that write here must be on its CPU, and use CLOCK_MONOTONIC. */
typedef struct {
    Fd owner; /* polls readable when a quarter has filled */
    PerfRing *records;
} SharedRing;

typedef struct {
    int cpu;
    SharedRing coarse;
    SharedRing fine;
} CpuRings;

typedef struct {
    GArray *cpus;       /* of CpuRings; freeing it closes them. Empty if no memory may be locked. */
    size_t stack_size;  /* how much of a stack a sample should copy */
    size_t sample_size; /* what it then takes at most */
} Rings;

/* As large as this user may have, within reason. */
Rings rings_open(void);
