#include "sampler/naming/classify.h"
#include "tests/unit/unit.h"

#define IN_R .seen = SAMPLE_RUNNING

TEST(each_kind_of_evidence_leads_to_its_state)
{
    static const struct {
        Evidence evidence;
        Verdict verdict;
    } cases[] = {
        {{.seen = SAMPLE_BLOCKED, .mode = MODE_KERNEL}, {SAMPLE_BLOCKED, 0}},
        {{.seen = SAMPLE_WOKEN}, {SAMPLE_WOKEN, 0}},
        {{.seen = SAMPLE_GONE}, {SAMPLE_GONE, 0}},

        {{IN_R}, {SAMPLE_RUNNING, 0}},
        {{IN_R, .mode = MODE_USER}, {SAMPLE_RUNNING, SAMPLE_IN_USER}},
        {{IN_R, .mode = MODE_KERNEL, .is_in_known_call = true, .has_waited_here = true},
         {SAMPLE_RUNNING, SAMPLE_IN_KERNEL}},

        /* Woken takes a place as well as a reason. */
        {{IN_R, .by_switch_counts = OFF_CPU_WOKEN}, {SAMPLE_RUNNING, 0}},
        {{IN_R, .by_switch_counts = OFF_CPU_WOKEN, .is_in_known_call = true}, {SAMPLE_WOKEN, 0}},
        {{IN_R, .by_switch_counts = OFF_CPU_WOKEN, .by_kernel_stack = OFF_CPU_WOKEN}, {SAMPLE_WOKEN, 0}},
        {{IN_R, .by_switch_counts = OFF_CPU_PREEMPTED, .is_in_known_call = true, .has_waited_here = true},
         {SAMPLE_RUNNING, 0}},

        /* With doubtful counts, only where it has been seen to wait. */
        {{IN_R, .by_switch_counts = OFF_CPU_UNEXPLAINED, .is_in_known_call = true}, {SAMPLE_RUNNING, 0}},
        {{IN_R, .by_switch_counts = OFF_CPU_UNEXPLAINED, .is_in_known_call = true, .has_waited_here = true},
         {SAMPLE_WOKEN, 0}},
        {{IN_R, .perf_saw_it_return = true, .is_in_known_call = true, .has_waited_here = true},
         {SAMPLE_WOKEN, 0}},
        {{IN_R, .by_switch_counts = OFF_CPU_UNEXPLAINED, .by_kernel_stack = OFF_CPU_WOKEN},
         {SAMPLE_RUNNING, SAMPLE_IN_KERNEL}},

        /* Kernel frames outrank the counts. */
        {{IN_R, .by_switch_counts = OFF_CPU_WOKEN, .by_kernel_stack = OFF_CPU_PREEMPTED_IN_SYSCALL,
          .is_in_known_call = true},
         {SAMPLE_RUNNING, SAMPLE_IN_KERNEL}},
        {{IN_R, .mode = MODE_KERNEL, .by_perf_frames = OFF_CPU_WOKEN}, {SAMPLE_WOKEN, 0}},
        {{IN_R, .mode = MODE_KERNEL, .by_perf_frames = OFF_CPU_PREEMPTED},
         {SAMPLE_RUNNING, SAMPLE_IN_KERNEL}},
        {{IN_R, .mode = MODE_KERNEL, .by_perf_frames = OFF_CPU_PREEMPTED_OUTSIDE_SYSCALL},
         {SAMPLE_RUNNING, SAMPLE_IN_USER}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Verdict verdict = sample_classify(&cases[i].evidence);
        if (verdict.state != cases[i].verdict.state || verdict.flags != cases[i].verdict.flags)
            fail_msg("case %zu gives state %d and flags %u", i, verdict.state, verdict.flags);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_evidence_leads_to_its_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
