/* The arithmetic that shares one counter's exact total out among its samples. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A counter's running totals, as read(2) gives them. */
typedef struct {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t counted_ns; /* less if it had to share the hardware */
} MeterReading;

/* What a sample asks of the total. */
typedef struct {
    uint64_t events;
    bool is_exact; /* else `events` is right only on average */
} Claim;

/* A zeroed Balance is at the start. */
typedef struct {
    MeterReading last;
    uint64_t owed;       /* counted, but not yet placed */
    double scale;        /* by which the latest events were multiplied */
    unsigned waits;      /* how often `owed` has been kept for a sample to come */
    bool trusts_samples; /* they have missed nothing, however little they claim */
} Balance;

/* Adds the events since the last reading, scaled up to the time for which the counter was enabled. */
void balance_add_reading(Balance *balance, MeterReading reading);

/* Turns each claim's `events` into its share. An exact claim gets all that it asks, or 0 if the counter was
 * read before it. Returns the events that no sample can carry. */
uint64_t balance_settle(Balance *balance, Claim *claims, size_t count, bool is_last);
