#include "sampler/counters/shares.h"

#include <math.h>

/* Samples fall a little short, as each thread ends within a period. Beyond this, they have missed something.
 */
#define MAX_STRETCH 1.25

enum {
    /* For how many readings events are kept for a sample to come. */
    MAX_WAITS = 4,
    MAX_WAITS_OF_FEW = 25,
    FEW_EVENTS = 128,
};

void balance_add_reading(Balance *balance, MeterReading reading)
{
    uint64_t count = reading.count - balance->last.count;
    uint64_t enabled_ns = reading.enabled_ns - balance->last.enabled_ns;
    uint64_t counted_ns = reading.counted_ns - balance->last.counted_ns;
    /* With nothing to scale up from, the time goes to the next reading. */
    if (!counted_ns && !count)
        return;
    balance->scale = counted_ns && counted_ns < enabled_ns ? (double)enabled_ns / (double)counted_ns : 1;
    balance->owed += (uint64_t)llround((double)count * balance->scale);
    balance->last = reading;
}

/* Returns what the other claims ask together. */
static uint64_t pay_exact_claims(Balance *balance, Claim *claims, size_t count)
{
    uint64_t estimated = 0;
    for (Claim *claim = claims; claim < claims + count; claim++) {
        if (!claim->is_exact)
            estimated += claim->events;
        else if (claim->events <= balance->owed)
            balance->owed -= claim->events;
        else
            claim->events = 0;
    }
    return estimated;
}

static void pay_estimates(Balance *balance, Claim *claims, size_t count, uint64_t estimated)
{
    uint64_t most = (uint64_t)((double)estimated * MAX_STRETCH * balance->scale);
    uint64_t left = balance->trusts_samples ? balance->owed : MIN(balance->owed, most);
    balance->owed -= left;
    for (Claim *claim = claims; claim < claims + count && estimated; claim++) {
        if (claim->is_exact)
            continue;
        uint64_t share = (uint64_t)((unsigned __int128)left * claim->events / estimated);
        estimated -= claim->events;
        left -= share;
        claim->events = share;
    }
}

uint64_t balance_settle(Balance *balance, Claim *claims, size_t count, bool is_last)
{
    uint64_t estimated = count ? pay_exact_claims(balance, claims, count) : 0;
    if (estimated)
        pay_estimates(balance, claims, count, estimated);
    /* A thread that runs little takes several readings to get through one period. */
    unsigned max_waits = balance->owed <= FEW_EVENTS ? MAX_WAITS_OF_FEW : MAX_WAITS;
    if (balance->owed && !estimated && !is_last && balance->waits++ < max_waits)
        return 0;
    uint64_t rest = balance->owed;
    balance->owed = 0;
    balance->waits = 0;
    return rest;
}
