/* How many waits there were of each length, in one number: a byte for each class, the shortest lowest. */
#pragma once

#include <stdint.h>

typedef uint64_t WaitLengths;

enum {
    WAIT_LENGTH_CLASSES = 8,
    WAIT_LENGTH_FIRST_LIMIT_NS = 20 * 1000, /* each later limit is three times the one before */
    WAIT_LENGTH_MAX_COUNT = UINT8_MAX,
};

static inline unsigned wait_length_class(uint64_t length_ns)
{
    unsigned class = 0;
    for (uint64_t limit_ns = WAIT_LENGTH_FIRST_LIMIT_NS;
         length_ns >= limit_ns && class + 1 < WAIT_LENGTH_CLASSES; limit_ns *= 3)
        class ++;
    return class;
}

static inline unsigned wait_lengths_count(WaitLengths lengths, unsigned class)
{
    return lengths >> 8 * class & WAIT_LENGTH_MAX_COUNT;
}

/* Add these up to make one, with no more than WAIT_LENGTH_MAX_COUNT in a class. */
static inline WaitLengths wait_lengths_of_one(uint64_t length_ns)
{
    return (WaitLengths)1 << 8 * wait_length_class(length_ns);
}
