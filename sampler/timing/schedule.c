#include "sampler/timing/schedule.h"

#include "base/clock.h"
#include "proc/parsers.h"
#include "proc/process.h"

#include <sched.h>
#include <sys/resource.h>

enum {
    PROMPT_NS = 40 * NS_PER_US,
    BEHIND_BUSY_THREAD_NS = 150 * NS_PER_US,
    MAX_RETRIES = 3,
};

Schedule schedule_start(uint64_t origin_ns, uint64_t interval_ns)
{
    return (Schedule){
        .origin_ns = origin_ns,
        .interval_ns = interval_ns,
        .slot_ns = origin_ns,
        .next_ns = origin_ns,
        .own_schedstat = process_open(PROC_SELF, "schedstat"),
        /* GLib's own seed would wait for the kernel's entropy, a second or more just after a boot. */
        .random = g_rand_new_with_seed((guint32)origin_ns),
    };
}

void schedule_clear(Schedule *schedule)
{
    fd_close(&schedule->own_schedstat);
    g_clear_pointer(&schedule->random, g_rand_free);
}

static uint64_t read_own_delay_ns(const Schedule *schedule)
{
    char text[96];
    ProcSchedstat own;
    bool is_known =
        fd_read_text(schedule->own_schedstat, text, sizeof text) > 0 && proc_parse_schedstat(text, &own);
    return is_known ? own.runnable_ns : 0;
}

void schedule_note_sleep(Schedule *schedule)
{
    schedule->own_delay_ns = read_own_delay_ns(schedule);
}

static uint64_t random_part(Schedule *schedule, uint64_t length_ns)
{
    return (uint64_t)(g_rand_double(schedule->random) * (double)length_ns);
}

/* The scheduler tends to wake a thread where it last ran, even behind a busy one while another CPU is idle.
 */
static void move_to_another_cpu(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR(sched_getcpu(), &others);
    if (CPU_COUNT(&others) > 0 && sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

bool schedule_is_due(Schedule *schedule, uint64_t now_ns)
{
    if (now_ns < schedule->next_ns)
        return false;
    uint64_t delay_ns = read_own_delay_ns(schedule) - schedule->own_delay_ns;
    if (schedule->retries == MAX_RETRIES || delay_ns < PROMPT_NS)
        return true;
    /* With a raised priority it has waited only for the kernel's own work, which is on every CPU. */
    if (delay_ns >= BEHIND_BUSY_THREAD_NS && getpriority(PRIO_PROCESS, 0) >= 0)
        move_to_another_cpu();
    schedule->retries++;
    schedule->next_ns = now_ns + random_part(schedule, schedule->interval_ns);
    return false;
}

void schedule_advance(Schedule *schedule, uint64_t ended_ns, uint64_t cpu_ns, uint64_t interval_ns)
{
    uint64_t earliest_ns = ended_ns + cpu_ns;
    schedule->slot_ns += schedule->interval_ns;
    schedule->interval_ns = interval_ns;
    if (earliest_ns > schedule->slot_ns)
        schedule->slot_ns += (earliest_ns - schedule->slot_ns) / interval_ns * interval_ns;
    schedule->next_ns = schedule->slot_ns + random_part(schedule, interval_ns);
    if (schedule->next_ns < ended_ns)
        schedule->next_ns = ended_ns + random_part(schedule, schedule->interval_ns / 2);
    schedule->retries = 0;
}
