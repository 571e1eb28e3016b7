/* Sleeps mostly in one function, and for 2% of the time in each of twelve others. */
#include "tests/workloads/workload.h"

#define FOR_EACH_STEP(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k) X(l)
#define DEFINE_STEP(name)                                                                                    \
    FRAME static void step_##name(void)                                                                      \
    {                                                                                                        \
        usleep(15 * 1000);                                                                                   \
    }
#define CALL_STEP(name) step_##name();

FOR_EACH_STEP(DEFINE_STEP)

int main(void)
{
    announce_ready();
    for (;;) {
        FOR_EACH_STEP(CALL_STEP)
        usleep(570 * 1000);
    }
}
