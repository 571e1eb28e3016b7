/* A CPU's perf event, on the CPU that runs the test. */
#include "sampler/perf/shot.h"
#include "tests/unit/unit.h"

#include <sched.h>
#include <unistd.h>

enum {
    TRIES = 200
};

static unsigned count_hits(PerfShot *shot, pid_t tid)
{
    unsigned hits = 0;
    for (int i = 0; i < TRIES; i++) {
        perf_shot_arm(shot, tid);
        hits += perf_shot_has_hit(shot) && perf_shot_read(shot).stack.size > 0;
        assert_true(perf_shot_reset(shot));
    }
    return hits;
}

TEST(it_fires_again_and_again_and_drops_the_samples_of_strangers)
{
    cpu_set_t here = {0};
    int cpu = sched_getcpu();
    CPU_SET(cpu, &here);
    assert_int_equal(sched_setaffinity(0, sizeof here, &here), 0);
    g_autoptr(PerfShot) shot = perf_shot_open_on_cpu((unsigned)cpu, 0);
    if (!shot)
        skip();
    assert_int_equal(count_hits(shot, INT32_MAX), 0);
    assert_true(count_hits(shot, gettid()) > TRIES / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_fires_again_and_again_and_drops_the_samples_of_strangers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
