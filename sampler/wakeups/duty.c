#include "sampler/wakeups/duty.h"

#include "base/clock.h"

#include <glib.h>

#define LONGEST_REST_NS (10 * NS_PER_S)

enum {
    REVIEW_NS = 500 * NS_PER_MS,
    TAX_NS = 300, /* on one wake-up */
    ALLOWED_PERCENT = 1,
    MAX_CPUS = 4, /* of a large machine, a few may have all the wake-ups */
};

bool duty_is_due(const Duty *duty, uint64_t now_ns)
{
    return !duty->since_ns || now_ns >= duty->since_ns + REVIEW_NS;
}

void duty_review(Duty *duty, uint64_t now_ns, uint64_t switches, unsigned cpus)
{
    if (duty->since_ns && switches > duty->switches) {
        uint64_t tax_ns = (switches - duty->switches) * TAX_NS / CLAMP(cpus, 1, MAX_CPUS);
        duty->off_until_ns = MIN(duty->since_ns + tax_ns * 100 / ALLOWED_PERCENT, now_ns + LONGEST_REST_NS);
    }
    duty->since_ns = now_ns;
    duty->switches = switches;
}
