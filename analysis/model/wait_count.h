/* How many waits some time stands for, and how long the longest was. A wait is one sleep in the kernel. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Those of spans add up to those of rows, slices and groups. */
typedef struct {
    double count;       /* 0 for a span that goes on with the wait of the one before */
    double variance;    /* of `count` */
    uint64_t told_ns;   /* the time that `count` is of */
    uint64_t untold_ns; /* time in an unknown number of waits */
    uint64_t
        longest_ns; /* of those that were seen; 0 in recordings that cannot tell one wait from the next */

    /* Readings of what a thread fetched from storage. One is its own if the one before was at the same place.
     */
    double read_bytes; /* of its own readings */
    uint32_t own_readings;
    uint32_t other_readings : 31;

    bool is_estimate : 1; /* some of the waits may have fallen between ticks */
} WaitCount;

static inline void wait_count_add(WaitCount *sum, WaitCount part)
{
    sum->count += part.count;
    sum->variance += part.variance;
    sum->told_ns += part.told_ns;
    sum->untold_ns += part.untold_ns;
    sum->longest_ns = MAX(sum->longest_ns, part.longest_ns);
    sum->is_estimate |= part.is_estimate;
    sum->own_readings += part.own_readings;
    sum->other_readings += part.other_readings;
    sum->read_bytes += part.read_bytes;
}

/* The number to show, which is good to a fifth. 0 if it cannot be told. */
uint64_t wait_count_number(WaitCount waits);

/* 0 if the number cannot be told. */
uint64_t wait_count_mean_ns(WaitCount waits);

/* An estimate of what the waits fetched from storage. 0 if nothing, or if it cannot be told. */
uint64_t wait_count_read_bytes(WaitCount waits);
