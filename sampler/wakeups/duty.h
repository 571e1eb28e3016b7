/* While the tracepoint is on, it taxes every wake-up on the machine. Where those are many, it has to be off
 * for most of the time. This only does arithmetic. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed. */
typedef struct {
    uint64_t since_ns; /* when `switches` was read; 0 while the tracepoint is off */
    uint64_t switches;
    uint64_t off_until_ns;
} Duty;

/* Whether to call duty_review now, for a tracepoint that is on. */
bool duty_is_due(const Duty *duty, uint64_t now_ns);

/* `switches` is the machine's count of context switches, which stands for its wake-ups. */
void duty_review(Duty *duty, uint64_t now_ns, uint64_t switches, unsigned cpus);
