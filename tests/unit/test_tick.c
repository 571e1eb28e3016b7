/* Scripts one thread through a fake /proc. Only its memory is real: that of a child that sleeps. */
#include "base/clock.h"
#include "proc/freeze_bug.h"
#include "proc/process.h"
#include "sampler/session_setup.h"
#include "sampler/targets.h"
#include "sampler/tick/capture_stop.h"
#include "sampler/tick/pending.h"
#include "sampler/tick/visit.h"
#include "tests/unit/event_log.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FAKE_SP = 0x1000,
    FAKE_PC = 0x2000
};

#define IN_NANOSLEEP "[<0>] hrtimer_nanosleep+0x1/0x2\n[<0>] do_syscall_64+0x1/0x2\n"
#define PREEMPTED_IN_READ                                                                                    \
    "[<0>] __cond_resched+0x1/0x2\n[<0>] read_zero+0x1/0x2\n[<0>] do_syscall_64+0x1/0x2\n"

typedef struct {
    /* What /proc says. */
    char state; /* 0 once it has gone */
    unsigned flags;
    uint64_t runs;
    Switches switches;
    const char *kernel_stack;
    unsigned wakes_at_read; /* of its schedstat, counted from 1 in each visit, it runs and is left running */
    unsigned renames_at_read; /* likewise, it runs, takes a new name and sleeps again */
    bool is_renamed;
    const char *wchan;
    char real_call[256]; /* in place of a made-up one */

    unsigned reads[FILE_COUNT]; /* in the last visit */
    pid_t pid;
    Targets targets;
    Session session;
    LiveThread *thread;
    EventLog *log;
} Fake;

static Fake *fake;

static bool read_fake(G_GNUC_UNUSED ThreadFiles *files, ThreadFile file, char *text, size_t size)
{
    if (++fake->reads[file] == fake->wakes_at_read && file == FILE_SCHEDSTAT) {
        fake->state = 'R';
        fake->runs++;
    }
    if (fake->reads[file] == fake->renames_at_read && file == FILE_SCHEDSTAT) {
        fake->is_renamed = true;
        fake->runs++;
    }
    if (file == FILE_SCHEDSTAT)
        snprintf(text, size, "%" PRIu64 " 0 %" PRIu64, fake->runs * 1000, fake->runs);
    else if (file == FILE_STAT)
        snprintf(text, size, "1 (%s) %c 1 1 1 0 0 %u 0 0 0 0 0 0 0 0 20 0 1 0 %" PRIu64,
                 fake->is_renamed ? "renamed" : "fake", fake->state, fake->flags, fake->thread->start_ticks);
    else if (file == FILE_SYSCALL && *fake->real_call)
        g_strlcpy(text, fake->real_call, size);
    else if (file == FILE_SYSCALL && fake->state != 'R')
        snprintf(text, size, "%d 0 0 0 0 0 0 %x %x", SYS_clock_nanosleep, FAKE_SP, FAKE_PC);
    else if (file == FILE_STATUS)
        snprintf(text, size, "voluntary_ctxt_switches: %" PRIu64 "\nnonvoluntary_ctxt_switches: %" PRIu64,
                 fake->switches.voluntary, fake->switches.involuntary);
    else
        g_strlcpy(text,
                  file == FILE_SYSCALL ? "running"
                  : file == FILE_WCHAN ? fake->wchan
                                       : fake->kernel_stack,
                  size);
    errno = ESRCH;
    return fake->state != 0;
}

static int set_up(G_GNUC_UNUSED void **state)
{
    fake = g_new(Fake, 1);
    *fake = (Fake){.state = 'S',
                   .runs = 1,
                   .switches.voluntary = 1,
                   .wchan = "hrtimer_nanosleep",
                   .kernel_stack = IN_NANOSLEEP};
    assert_int_equal(posix_spawnp(&fake->pid, "sleep", NULL, NULL, (char *[]){"sleep", "600", NULL}, environ),
                     0);
    for (char wchan[64] = ""; !strstr(wchan, "nanosleep"); sched_yield())
        assert_true(process_read(fake->pid, "wchan", wchan, sizeof wchan) > 0);
    fake->targets = targets_init();
    fake->log = event_log_new();
    SamplerOptions options = {.stop_mode = STOP_NEVER, .risks_freeze = true};
    Capabilities capabilities = {.reads_kernel_stacks = true, .spare_descriptors = 100};
    session_open(&fake->session, &options, &capabilities, &fake->targets, &fake->log->sink);
    LiveProcess *process = task_table_add_process(fake->session.tasks, fake->pid, 0);
    process->awaits_exec = false;
    fake->thread = process->threads->pdata[0];
    fake->thread->files.read = read_fake;
    queue_start(fake->session.queue, (StartEvent){.architecture = "", .kernel_release = "", .target = ""},
                clock_now_ns());
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    kill(fake->pid, SIGKILL);
    waitpid(fake->pid, NULL, 0);
    event_log_free(fake->log);
    targets_clear(&fake->targets);
    g_free(fake);
    return 0;
}

static VisitOutcome visit(void)
{
    unsigned thread_count;
    memset(fake->reads, 0, sizeof fake->reads);
    return visit_thread(&fake->session, fake->thread, &thread_count);
}

/* The first letter of each file, as often as the last visit read it: schedstat, Stat, call, wchan, kernel
 * stack, status. */
static void assert_reads(const char *expected)
{
    g_autoptr(GString) reads = g_string_new(NULL);
    for (ThreadFile file = 0; file < FILE_COUNT; file++)
        for (unsigned i = 0; i < fake->reads[file]; i++)
            g_string_append_c(reads, "sScwku"[file]);
    assert_string_equal(reads->str, expected);
}

/* Ends the recording. A letter for each sample: running, in the Kernel, woken, blocked, gone. */
static void assert_samples(const char *expected)
{
    visit_close_thread(&fake->session, fake->thread, clock_now_ns());
    queue_flush(fake->session.queue);
    session_close(&fake->session);
    static const char letters[] = {
        [SAMPLE_RUNNING] = 'r', [SAMPLE_WOKEN] = 'w', [SAMPLE_BLOCKED] = 'b', [SAMPLE_GONE] = 'g'};
    g_autoptr(GString) samples = g_string_new(NULL);
    for (guint i = 0; i < fake->log->events->len; i++) {
        const Event *event = event_log_at(fake->log, i);
        if (event->type == EVENT_SAMPLE)
            g_string_append_c(samples,
                              event->sample.flags & SAMPLE_IN_KERNEL ? 'K' : letters[event->sample.state]);
    }
    assert_string_equal(samples->str, expected);
}

static void run_then(char state, Switches switches)
{
    fake->state = state;
    fake->runs += MAX(switches.voluntary + switches.involuntary, 1);
    fake->switches.voluntary += switches.voluntary;
    fake->switches.involuntary += switches.involuntary;
}

TEST(a_sleeper_is_sampled_once_and_then_costs_two_reads)
{
    assert_int_equal(visit(), VISIT_RAN);
    assert_reads("ssssScwk");
    for (int tick = 0; tick < 3; tick++) {
        assert_int_equal(visit(), VISIT_STILL);
        assert_reads("sS");
    }
    assert_samples("bg");
}

TEST(a_sleeper_that_has_run_is_sampled_again)
{
    visit();
    run_then('S', (Switches){.voluntary = 1});
    assert_int_equal(visit(), VISIT_RAN);
    assert_samples("bbg");
}

TEST(a_wait_that_has_been_seen_needs_no_walk_and_no_kernel_stack)
{
    if (freeze_bug_risk(fake->pid) != FREEZE_IMPOSSIBLE) {
        assert_samples("");
        skip();
    }
    process_read(fake->pid, "syscall", fake->real_call, sizeof fake->real_call);
    visit();
    g_autoptr(CallStack) first = call_stack_ref(fake->thread->wait->stack);
    assert_int_equal(first->end, BACKTRACE_COMPLETE);

    run_then('S', (Switches){.voluntary = 1});
    visit();
    assert_reads("ssScw");
    assert_true(fake->thread->wait->stack == first || backtrace_frame_is_linked(&first->frames[1]));
    assert_string_equal(fake->thread->wait->kernel_text, IN_NANOSLEEP);

    fake->wchan = "elsewhere";
    fake->kernel_stack = PREEMPTED_IN_READ;
    run_then('S', (Switches){.voluntary = 1});
    visit();
    assert_string_equal(fake->thread->wait->kernel_text, PREEMPTED_IN_READ);

    fake->wakes_at_read = 2;
    run_then('S', (Switches){.voluntary = 1});
    visit();
    assert_true(fake->thread->wait->cause_is_late);
    assert_samples("bbbbg");
}

TEST(a_name_taken_during_a_visit_is_read_though_the_thread_never_runs_again)
{
    fake->renames_at_read = 2;
    visit();
    assert_string_equal(fake->thread->name, "fake");
    fake->renames_at_read = 0;
    visit();
    assert_string_equal(fake->thread->name, "renamed");
    visit();
    assert_reads("sS");
    assert_samples("bbg");
}

TEST(a_woken_thread_stays_in_its_wait_until_it_has_a_cpu)
{
    visit();
    fake->state = 'R';
    visit();
    assert_reads("sS");
    visit();
    assert_reads("s");
    run_then('R', (Switches){0});
    visit();
    assert_reads("ssSScu");
    run_then('S', (Switches){.voluntary = 1});
    visit();
    assert_samples("bwwrbg");
}

TEST(the_kernel_stack_tells_a_wake_up_from_a_preemption)
{
    fake->state = 'R';
    visit();
    run_then('R', (Switches){.voluntary = 1});
    visit();
    fake->kernel_stack = PREEMPTED_IN_READ;
    run_then('R', (Switches){.involuntary = 1});
    visit();
    fake->kernel_stack = "[<0>] irqentry_exit_to_user_mode+0x1/0x2\n";
    run_then('R', (Switches){.involuntary = 1});
    visit();
    assert_samples("wwKrg");
}

TEST(a_sleeper_that_wakes_during_the_copy_has_no_kernel_side_read)
{
    fake->wakes_at_read = 2;
    visit();
    assert_reads("ssScc");
    assert_true(fake->thread->wait->cause_is_late);
    assert_samples("bg");
}

TEST(an_exiting_thread_is_sampled_without_a_stack_and_then_is_gone)
{
    fake->state = 'D';
    fake->flags = PROC_EXITING;
    visit();
    assert_int_equal(fake->thread->wait->transition, TRANSITION_EXIT);
    run_then('Z', (Switches){.voluntary = 1});
    assert_int_equal(visit(), VISIT_GONE);
    fake->state = 0;
    assert_int_equal(visit(), VISIT_GONE);
    assert_reads("s");
    assert_samples("bg");
}

TEST(an_exec_ends_the_program)
{
    fake->thread->process->awaits_exec = true;
    assert_int_equal(visit(), VISIT_CALLED_EXEC);
    assert_samples("");
}

TEST(a_stop_is_put_off_and_dropped_if_the_sleeper_moves)
{
    fake->session.stop_mode = STOP_AUTO;
    visit();
    /* As if its walk had needed more registers. */
    Capture *capture = capture_begin(&fake->session, fake->thread, observation_copy(fake->thread->wait));
    capture_stop_defer(capture);
    assert_int_equal(visit(), VISIT_RAN);
    assert_reads("s");
    assert_int_equal(fake->thread->capture->state, CAPTURE_DEFERS_STOP);

    run_then('S', (Switches){.voluntary = 1});
    g_auto(Fd) timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    pending_settle(&fake->session, timer);
    assert_true(!fake->thread->capture && !fake->thread->stop && fake->session.totals.stops == 0);
    assert_samples("bbg");
}

/* Returns perf_probe's keepalive. */
static Fd use_perf_or_skip(void)
{
    Fd keepalive = -1;
    fake->session.perf_access = perf_probe(&keepalive);
    if (fake->session.perf_access == PERF_NONE) {
        assert_samples("");
        skip();
    }
    return keepalive;
}

/* The real child sleeps, so its shot never fires. */
TEST(ticks_share_a_capture_while_the_thread_gets_no_cpu)
{
    g_auto(Fd) keepalive = use_perf_or_skip();
    run_then('R', (Switches){0});
    for (int tick = 0; tick < 3; tick++)
        visit();
    assert_reads("sS");
    assert_int_equal(fake->thread->capture->state, CAPTURE_AWAITS_SHOT);
    run_then('S', (Switches){.voluntary = 1});
    visit();
    assert_null(fake->thread->capture);
    assert_samples("rrrbg");
}

TEST(a_tick_that_finds_a_thread_in_our_own_stop_awaits_the_stop)
{
    g_auto(Fd) keepalive = use_perf_or_skip();
    run_then('R', (Switches){0});
    visit();
    Capture *capture = fake->thread->capture;
    capture->state = CAPTURE_AWAITS_STOP;
    run_then('t', (Switches){.voluntary = 1});
    visit();
    assert_ptr_equal(fake->thread->capture, capture);
    capture->state = CAPTURE_AWAITS_SHOT;
    assert_samples("rg");
}

TEST(after_a_seconds_sleep_a_wake_up_is_looked_for_on_every_fourth_look)
{
    visit();
    fake->thread->account.last.time_ns -= 2 * NS_PER_S;
    unsigned reads = 0;
    for (int look = 0; look < 8; look++) {
        fake->thread->process->looks++;
        visit();
        reads += fake->reads[FILE_STAT];
    }
    assert_int_equal(reads, 2);
    fake->thread->account.last.time_ns += 2 * NS_PER_S;
    assert_samples("bg");
}

/* The shot is armed for a busy thread before its state is known. */
TEST(a_thread_keeps_its_perf_event_only_while_it_seldom_switches)
{
    g_auto(Fd) keepalive = use_perf_or_skip();
    fake->thread->account.busy_share = 1;
    visit();
    const PerfShot *kept = fake->thread->spare_shot;
    assert_non_null(kept);
    run_then('S', (Switches){.voluntary = 5});
    visit();
    assert_ptr_equal(fake->thread->spare_shot, kept);
    run_then('S', (Switches){.voluntary = 5000});
    visit();
    assert_null(fake->thread->spare_shot);
    assert_int_equal(fake->session.spare_shots, 0);
    assert_samples("bbbg");
}

#define tick_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        tick_test(a_sleeper_is_sampled_once_and_then_costs_two_reads),
        tick_test(a_tick_that_finds_a_thread_in_our_own_stop_awaits_the_stop),
        tick_test(after_a_seconds_sleep_a_wake_up_is_looked_for_on_every_fourth_look),
        tick_test(a_sleeper_that_has_run_is_sampled_again),
        tick_test(a_wait_that_has_been_seen_needs_no_walk_and_no_kernel_stack),
        tick_test(a_name_taken_during_a_visit_is_read_though_the_thread_never_runs_again),
        tick_test(a_woken_thread_stays_in_its_wait_until_it_has_a_cpu),
        tick_test(the_kernel_stack_tells_a_wake_up_from_a_preemption),
        tick_test(a_sleeper_that_wakes_during_the_copy_has_no_kernel_side_read),
        tick_test(an_exiting_thread_is_sampled_without_a_stack_and_then_is_gone),
        tick_test(an_exec_ends_the_program),
        tick_test(a_stop_is_put_off_and_dropped_if_the_sleeper_moves),
        tick_test(a_thread_keeps_its_perf_event_only_while_it_seldom_switches),
        tick_test(ticks_share_a_capture_while_the_thread_gets_no_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
