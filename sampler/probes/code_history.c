#include "sampler/probes/code_history.h"

#include "base/clock.h"
#include "sampler/counters/task_history.h"

enum {
    RING_SIZE = 1 << 20
};

struct CodeHistory {
    RingSet *rings;
    TaskHistory *history;
    GQueue waiting; /* KernelRecord, in order of time */
    uint64_t read_ns;
    uint32_t changes;
};

CodeHistory *code_history_new(void)
{
    RingSet *rings = ring_set_new(RING_SIZE);
    if (!rings)
        return NULL;
    CodeHistory *history = g_new(CodeHistory, 1);
    *history = (CodeHistory){.rings = rings, .history = task_history_new()};
    return history;
}

void code_history_free(CodeHistory *history)
{
    g_queue_clear_full(&history->waiting, (GDestroyNotify)kernel_record_free);
    task_history_free(history->history);
    ring_set_free(history->rings);
    g_free(history);
}

bool code_history_watch(CodeHistory *history, GArray *events, struct perf_event_attr dummy, PerfTarget target)
{
    dummy.mmap = dummy.mmap2 = dummy.comm = dummy.comm_exec = dummy.task = true;
    return ring_set_feed(history->rings, events, dummy, target, NULL, NULL);
}

static void read_kernel_records(CodeHistory *history)
{
    history->read_ns = clock_now_ns();
    for (RingRecord record; ring_set_next(history->rings, &record);) {
        KernelRecord *kernel_record = kernel_record_parse(record.origin, &record.record);
        if (!kernel_record)
            continue;
        GList *earlier = history->waiting.tail;
        while (earlier && ((KernelRecord *)earlier->data)->time_ns > kernel_record->time_ns)
            earlier = earlier->prev;
        g_queue_insert_after(&history->waiting, earlier, kernel_record);
    }
}

void code_history_advance(CodeHistory *history, uint64_t time_ns)
{
    if (time_ns > history->read_ns)
        read_kernel_records(history);
    for (KernelRecord *kernel_record;
         (kernel_record = g_queue_peek_head(&history->waiting)) && kernel_record->time_ns <= time_ns;) {
        task_history_follow(history->history, kernel_record);
        history->changes +=
            kernel_record->kind != KERNEL_RECORD_EXIT && kernel_record->kind != KERNEL_RECORD_NAME;
        kernel_record_free(g_queue_pop_head(&history->waiting));
    }
}

AddressSpace *code_history_space(CodeHistory *history, pid_t pid, pid_t tid, uint64_t *version)
{
    Task *task = task_history_task(history->history, pid, tid);
    AddressSpace *space = task_space(task); /* the task history still holds the task */
    task_release(task);
    *version = (uint64_t)history->changes << 32 | (uint32_t)pid;
    return space;
}
