#include "analysis/model/wait_count.h"

#define MAX_STANDARD_ERROR 0.1
#define MAX_UNTOLD_SHARE 0.05

/* Over what a thread can do in a lifetime, and under what a double or the result can hold. */
#define MAX_COUNT 1e15

enum {
    OWN_PER_OTHER_READING = 8
};

uint64_t wait_count_number(WaitCount waits)
{
    double tolerance = MAX_STANDARD_ERROR * waits.count;
    if (waits.variance > tolerance * tolerance || waits.count > MAX_COUNT ||
        (double)waits.untold_ns > MAX_UNTOLD_SHARE * (double)waits.told_ns)
        return 0;
    return (uint64_t)(waits.count + 0.5);
}

uint64_t wait_count_mean_ns(WaitCount waits)
{
    uint64_t number = wait_count_number(waits);
    return number ? waits.told_ns / number : 0;
}

uint64_t wait_count_read_bytes(WaitCount waits)
{
    /* What came before a thread's first reading is not known either. */
    double own = waits.own_readings, others = waits.other_readings + 1.0;
    if (own < OWN_PER_OTHER_READING * others || waits.read_bytes > MAX_COUNT)
        return 0;
    return (uint64_t)(waits.read_bytes * (own + others) / own);
}
