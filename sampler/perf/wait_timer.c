#include "sampler/perf/wait_timer.h"

#include "base/clock.h"
#include "sampler/perf/ring.h"

enum {
    RING_SIZE = 8 * 1024,
    RECORD_SIZE = sizeof(struct perf_event_header) + sizeof(uint64_t),
    /* The kernel reports a loss only once there is room again, so a ring this full is not trusted. */
    MAX_RECORDS = RING_SIZE / RECORD_SIZE - 8,
};

G_STATIC_ASSERT(MAX_RECORDS / 2 < WAIT_LENGTH_MAX_COUNT);

typedef struct {
    uint64_t time_ns; /* 0 for none */
    uint16_t misc;
} SwitchRecord;

struct WaitTimer {
    Fd fd;
    PerfRing *ring;
    SwitchRecord ahead; /* taken from the ring, but later than the last sample */
    uint64_t opened_ns;
    uint64_t asleep_since_ns; /* 0 if the thread is awake, or slept before the timer was opened */
    uint64_t sample_ns;       /* of the last sample, or 0 */
    uint64_t seen_by_ns;
};

WaitTimer *wait_timer_open(pid_t tid)
{
    struct perf_event_attr attributes = perf_dummy();
    attributes.context_switch = true;
    attributes.sample_id_all = true;
    attributes.sample_type = PERF_SAMPLE_TIME;
    attributes.use_clockid = true;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.watermark = true;
    attributes.wakeup_watermark = UINT32_MAX; /* nobody polls it */
    uint64_t opened_ns = clock_now_ns();
    g_auto(Fd) fd = perf_open(attributes, tid, ANY_CPU);
    PerfRing *ring = fd < 0 ? NULL : perf_ring_map(fd, RING_SIZE);
    if (!ring)
        return NULL;
    WaitTimer *timer = g_new(WaitTimer, 1);
    *timer = (WaitTimer){.fd = fd_steal(&fd), .ring = ring, .opened_ns = opened_ns};
    return timer;
}

void wait_timer_free(WaitTimer *timer)
{
    perf_ring_free(timer->ring);
    fd_close(&timer->fd);
    g_free(timer);
}

/* The next switch up to that time. A record of another type has the earliest time there is. */
static bool take_switch(WaitTimer *timer, uint64_t until_ns, SwitchRecord *taken)
{
    PerfRecord record;
    if (!timer->ahead.time_ns && perf_ring_next(timer->ring, &record))
        timer->ahead = (SwitchRecord){
            .time_ns = record.type == PERF_RECORD_SWITCH ? cursor_u64(&record.body) : 1, .misc = record.misc};
    if (!timer->ahead.time_ns || timer->ahead.time_ns > until_ns)
        return false;
    *taken = timer->ahead;
    timer->ahead.time_ns = 0;
    return true;
}

static void end_wait(const WaitTimer *timer, uint64_t end_ns, SampleEvent *timed)
{
    uint64_t length_ns = end_ns - MIN(timer->asleep_since_ns, end_ns);
    if (timer->asleep_since_ns <= timer->sample_ns && end_ns >= timer->seen_by_ns)
        timed->wait_ns = length_ns;
    else
        timed->missed_waits += wait_lengths_of_one(length_ns);
}

bool wait_timer_read(WaitTimer *timer, SampleEvent *sample, uint64_t seen_by_ns, unsigned *waits)
{
    SampleEvent timed = *sample;
    unsigned records = 0;
    *waits = 0;
    for (SwitchRecord record; take_switch(timer, sample->time_ns, &record);) {
        /* In a time namespace, perf's clock is not ours. */
        if (++records > MAX_RECORDS || record.time_ns < timer->opened_ns)
            return false;
        bool is_out = record.misc & PERF_RECORD_MISC_SWITCH_OUT;
        if (!is_out && timer->asleep_since_ns) {
            end_wait(timer, record.time_ns, &timed);
            ++*waits;
        }
        bool sleeps = is_out && !(record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        timer->asleep_since_ns = sleeps ? record.time_ns : 0;
    }
    if (timer->ahead.time_ns > clock_now_ns())
        return false;
    if (timer->sample_ns) {
        *sample = timed;
        sample->flags |= SAMPLE_WAITS_TIMED;
    }
    timer->sample_ns = sample->time_ns;
    timer->seen_by_ns = seen_by_ns;
    return true;
}
