#include "sampler/probes/code_history.h"

#include "base/clock.h"
#include "sampler/counters/task_history.h"

enum {
    RING_SIZE = 1 << 20
};

struct CodeHistory {
    RingSet *rings;
    Lineage *lineage;
    GQueue waiting; /* Notice, in order of time */
    uint64_t read_ns;
    uint32_t changes;
};

CodeHistory *code_history_new(void)
{
    RingSet *rings = ring_set_new(RING_SIZE);
    if (!rings)
        return NULL;
    CodeHistory *history = g_new(CodeHistory, 1);
    *history = (CodeHistory){.rings = rings, .lineage = lineage_new()};
    return history;
}

void code_history_free(CodeHistory *history)
{
    g_queue_clear_full(&history->waiting, (GDestroyNotify)notice_free);
    lineage_free(history->lineage);
    ring_set_free(history->rings);
    g_free(history);
}

bool code_history_watch(CodeHistory *history, GArray *events, struct perf_event_attr dummy, Seat seat)
{
    dummy.mmap = dummy.mmap2 = dummy.comm = dummy.comm_exec = dummy.task = true;
    return ring_set_feed(history->rings, events, dummy, seat, NULL, NULL);
}

static void read_notices(CodeHistory *history)
{
    history->read_ns = clock_now_ns();
    for (RingRecord record; ring_set_next(history->rings, &record);) {
        Notice *notice = notice_of_record(record.origin, &record.record);
        if (!notice)
            continue;
        GList *earlier = history->waiting.tail;
        while (earlier && ((Notice *)earlier->data)->time_ns > notice->time_ns)
            earlier = earlier->prev;
        g_queue_insert_after(&history->waiting, earlier, notice);
    }
}

void code_history_advance(CodeHistory *history, uint64_t time_ns)
{
    if (time_ns > history->read_ns)
        read_notices(history);
    for (Notice *notice; (notice = g_queue_peek_head(&history->waiting)) && notice->time_ns <= time_ns;) {
        lineage_follow(history->lineage, notice);
        history->changes += notice->kind != NOTICE_EXIT && notice->kind != NOTICE_NAME;
        notice_free(g_queue_pop_head(&history->waiting));
    }
}

AddressSpace *code_history_space(CodeHistory *history, pid_t pid, pid_t tid, uint64_t *version)
{
    Task *task = lineage_task(history->lineage, pid, tid);
    AddressSpace *space = task_space(task); /* the lineage still holds the task */
    task_release(task);
    *version = (uint64_t)history->changes << 32 | (uint32_t)pid;
    return space;
}
