#include "sampler/tick/sleep_skip.h"

#include "base/clock.h"

/* Of adding a thread's time to the process's clock, as a share of reading its schedstat. */
static const double CLOCK_COST = 0.1;

enum {
    LONG_SLEEP_NS = 200 * NS_PER_MS,
    MIN_SLEEPERS = 32,
    /* A thread's time is booked late, and not at all while it waits for a CPU, so each is also read in turn.
     */
    ROTATION_LOOKS = 256,
    LOOKS_PER_STATE = 4,
    QUIET_LOOKS_PER_SKIP = 50,
    SLEEPERS_PER_SKIP = 200,
    MAX_SKIPS = 4,
    SLEEP_PER_GAP = 20,
    MAX_GAP_NS = 200 * NS_PER_MS,
};

bool sleep_skip_is_long_sleeper(const LiveThread *thread, uint64_t now_ns)
{
    const TimeAccount *account = &thread->account;
    return account->is_open && account->state == SAMPLE_BLOCKED && !thread->capture &&
           (account->is_as_found || account->last.time_ns + LONG_SLEEP_NS < now_ns);
}

void sleep_skip_note_company(LiveProcess *process, guint process_count)
{
    process->is_among_many = process_count >= MIN_SLEEPERS;
}

static guint least_crowd(const LiveProcess *process)
{
    return process->is_among_many ? 1 : MIN_SLEEPERS;
}

bool sleep_skip_spares_state(const LiveThread *thread, uint64_t now_ns)
{
    const LiveProcess *process = thread->process;
    if (!sleep_skip_is_long_sleeper(thread, now_ns))
        return false;
    return process->threads->len >= least_crowd(process) ||
           (thread->account.last.time_ns + NS_PER_S < now_ns &&
            (process->looks + thread->tid) % LOOKS_PER_STATE != 0);
}

static guint count_sleepers(const LiveProcess *process, uint64_t now_ns)
{
    guint sleepers = 0;
    for (guint i = 0; i < process->threads->len; i++)
        sleepers += sleep_skip_is_long_sleeper(process->threads->pdata[i], now_ns);
    return sleepers;
}

static uint64_t sum_running_times(const GPtrArray *threads)
{
    uint64_t sum_ns = 0;
    for (guint i = 0; i < threads->len; i++) {
        LiveThread *thread = threads->pdata[i];
        ProcSchedstat schedstat = thread->account.last.schedstat;
        thread_files_schedstat(&thread->files, &schedstat);
        sum_ns += schedstat.running_ns;
    }
    return sum_ns;
}

static bool read_cpu_clock(LiveProcess *process, uint64_t *cpu_ns)
{
    struct timespec cpu;
    if ((!process->cpu_clock && clock_getcpuclockid(process->pid, &process->cpu_clock) != 0) ||
        clock_gettime(process->cpu_clock, &cpu) != 0)
        return false;
    *cpu_ns = timespec_to_ns(cpu);
    return true;
}

SleepSkipCheck sleep_skip_check(LiveProcess *process, uint64_t now_ns, double part)
{
    SleepSkipCheck check = {.time_ns = now_ns};
    if (process->threads->len < least_crowd(process) || part < CLOCK_COST)
        return check;
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    uint64_t slept_ns = 0;
    for (guint i = 0; i < process->threads->len; i++) {
        LiveThread *thread = process->threads->pdata[i];
        if (sleep_skip_is_long_sleeper(thread, now_ns))
            slept_ns += thread->account.last.schedstat.running_ns;
        else
            g_ptr_array_add(active, thread);
    }
    check.sleepers = process->threads->len - active->len;
    /* The active threads are read twice more, which has to pay. */
    if (check.sleepers < least_crowd(process) || part * check.sleepers < 3 * active->len)
        return check;
    uint64_t before_ns = slept_ns + sum_running_times(active);
    uint64_t cpu_ns;
    if (!read_cpu_clock(process, &cpu_ns))
        return check;
    uint64_t after_ns = slept_ns + sum_running_times(active);

    uint64_t living_ns = cpu_ns - process->departed_cpu_ns;
    check.all_slept = before_ns <= living_ns && living_ns <= after_ns;
    check.is_exact = before_ns == after_ns;
    check.unexplained_ns = cpu_ns - before_ns;
    return check;
}

bool sleep_skip_allows(const SleepSkipCheck *check, const LiveThread *thread, uint64_t look)
{
    return check->all_slept && sleep_skip_is_long_sleeper(thread, check->time_ns) &&
           (look + thread->tid) % ROTATION_LOOKS != 0;
}

/* False if a sleeper waits for another of the process's threads, which has to be followed. */
static bool move_sleepers_last(LiveProcess *process, uint64_t now_ns)
{
    gpointer *threads = process->threads->pdata;
    process->awake_count = 0;
    for (guint i = 0; i < process->threads->len; i++) {
        LiveThread *thread = threads[i];
        if (!sleep_skip_is_long_sleeper(thread, now_ns)) {
            threads[i] = threads[process->awake_count];
            threads[process->awake_count++] = thread;
        } else if (thread->wait_can_change && thread->wait->cause.holder_pid == process->pid) {
            return false;
        }
    }
    return true;
}

void sleep_skip_end_look(const SleepSkipCheck *check, LiveProcess *process)
{
    if (process->looks_without_sleepers) {
        process->looks_without_sleepers--;
        process->quiet_looks++;
        return;
    }
    process->looks++;
    bool is_quiet = check->all_slept ||
                    (check->sleepers > 0 && count_sleepers(process, check->time_ns) == check->sleepers);
    if (is_quiet && check->is_exact && !check->all_slept)
        process->departed_cpu_ns = check->unexplained_ns;
    process->quiet_looks = is_quiet ? process->quiet_looks + 1 : 0;
    uint64_t skips = MIN(process->quiet_looks / QUIET_LOOKS_PER_SKIP, check->sleepers / SLEEPERS_PER_SKIP);
    if (skips > 0 && move_sleepers_last(process, check->time_ns))
        process->looks_without_sleepers = (guint)MIN(skips, MAX_SKIPS);
}

uint64_t sleep_skip_next_look_ns(const LiveProcess *process, uint64_t now_ns)
{
    uint64_t gap_ns = MAX_GAP_NS;
    for (guint i = 0; gap_ns && i < process->threads->len; i++) {
        const LiveThread *thread = process->threads->pdata[i];
        gap_ns = sleep_skip_is_long_sleeper(thread, now_ns)
                     ? MIN(gap_ns, (now_ns - thread->account.last.time_ns) / SLEEP_PER_GAP)
                     : 0;
    }
    return gap_ns ? now_ns + gap_ns : 0;
}
