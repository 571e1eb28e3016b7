#include "recording/checker.h"

#include "recording/fields.h"

typedef struct {
    uint64_t time_ns; /* of its last sample */
    ProcessId process;
    bool live; /* time passes for it */
} ThreadState;

struct Checker {
    bool started;
    uint32_t defined[EVENT_TYPE_COUNT]; /* the highest id of each kind */

    /* By id. */
    GArray *stack_depths;  /* uint32_t */
    GArray *loop_depths;   /* uint32_t */
    GArray *process_flags; /* uint32_t */
    GArray *threads;       /* ThreadState */

    uint64_t progress_ns;
    uint64_t earlier_progress_ns;
    uint64_t latest_ns; /* of any event */

    /* All threads' wall time so far is `live_threads * latest_ns + wall_offset_ns`. */
    uint32_t live_threads;
    __int128 wall_offset_ns;
    __int128 booked_ns; /* every duration of every sample */
    __int128 counted;   /* by every COUNT */
};

static GArray *table_by_id(size_t element_size)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, element_size), 1);
}

Checker *checker_new(void)
{
    Checker *checker = g_new0(Checker, 1);
    checker->stack_depths = table_by_id(sizeof(uint32_t));
    checker->loop_depths = table_by_id(sizeof(uint32_t));
    checker->process_flags = table_by_id(sizeof(uint32_t));
    checker->threads = table_by_id(sizeof(ThreadState));
    return checker;
}

void checker_free(Checker *checker)
{
    g_array_unref(checker->stack_depths);
    g_array_unref(checker->loop_depths);
    g_array_unref(checker->process_flags);
    g_array_unref(checker->threads);
    g_free(checker);
}

static bool references_are_defined(const Checker *checker, const Event *event)
{
    FieldList list = fields_of(event->type);
    for (const Field *field = list.fields; field < list.fields + list.count; field++)
        if (field->refers_to && field_number(field, event) > checker->defined[field->refers_to])
            return false;
    return true;
}

static bool is_defined(const Checker *checker, EventType kind, uint32_t id)
{
    return id > 0 && id <= checker->defined[kind];
}

static const char *define(Checker *checker, EventType kind, uint32_t id)
{
    if (id != ++checker->defined[kind])
        return "an id is out of sequence";
    return id > CHECKER_MAX_IDS ? "an id is past the limit of 33,554,432" : NULL;
}

static const char *check_stack(Checker *checker, const StackEvent *stack)
{
    if (!stack->frame)
        return "a stack has no frame";
    uint32_t depth = g_array_index(checker->stack_depths, uint32_t, stack->caller) + 1;
    if (depth > EVENT_MAX_DEPTH)
        return "a stack is past the limit of 32,768 frames";
    g_array_append_val(checker->stack_depths, depth);
    return define(checker, EVENT_STACK, stack->id);
}

static const char *check_loop(Checker *checker, const LoopEvent *loop)
{
    uint32_t depth = g_array_index(checker->loop_depths, uint32_t, loop->parent) + 1;
    if (depth > EVENT_MAX_LOOP_DEPTH)
        return "loops are nested past the limit of 64";
    g_array_append_val(checker->loop_depths, depth);
    return define(checker, EVENT_LOOP, loop->id);
}

static const char *check_process(Checker *checker, const ProcessEvent *process)
{
    if (is_defined(checker, EVENT_PROCESS, process->id)) {
        g_array_index(checker->process_flags, uint32_t, process->id) = process->flags;
        return NULL;
    }
    if (checker->defined[EVENT_PROCESS] == EVENT_MAX_THREADS)
        return "the processes are past the limit of 4,194,304";
    g_array_append_val(checker->process_flags, process->flags);
    return define(checker, EVENT_PROCESS, process->id);
}

static const char *check_thread(Checker *checker, const ThreadEvent *thread)
{
    if (!thread->process)
        return "a thread has no process";
    if (is_defined(checker, EVENT_THREAD, thread->id)) {
        bool moved = g_array_index(checker->threads, ThreadState, thread->id).process != thread->process;
        return moved ? "a thread changes its process" : NULL;
    }
    if (checker->defined[EVENT_THREAD] == EVENT_MAX_THREADS)
        return "the threads are past the limit of 4,194,304";
    ThreadState state = {.process = thread->process};
    g_array_append_val(checker->threads, state);
    return define(checker, EVENT_THREAD, thread->id);
}

static const char *check_totals(Checker *checker, uint64_t time_ns)
{
    if (time_ns > CHECKER_MAX_TIME_NS)
        return "a time is past the limit of 417 days";
    checker->latest_ns = MAX(checker->latest_ns, time_ns);
    __int128 wall_ns = (__int128)checker->live_threads * checker->latest_ns + checker->wall_offset_ns;
    if (wall_ns > CHECKER_MAX_TOTAL_NS || checker->booked_ns > CHECKER_MAX_TOTAL_NS)
        return "the threads' total time is past the limit of 146 years";
    return NULL;
}

static const char *check_sample(Checker *checker, const SampleEvent *sample)
{
    if (!sample->thread)
        return "a sample has no thread";
    if (sample->state >= SAMPLE_STATE_COUNT)
        return "a sample has an unknown state";
    ThreadState *thread = &g_array_index(checker->threads, ThreadState, sample->thread);
    if (g_array_index(checker->process_flags, uint32_t, thread->process) & PROCESS_OUTSIDE)
        return "a process that was not profiled has a sample";
    if (sample->time_ns < thread->time_ns || sample->time_ns < checker->earlier_progress_ns)
        return "a sample goes back in time";

    bool live = sample->state != SAMPLE_GONE;
    int change = (int)live - (int)thread->live;
    checker->live_threads += change;
    checker->wall_offset_ns -= (__int128)change * sample->time_ns;
    checker->booked_ns += (__int128)sample->still_ns + sample->running_ns + sample->runnable_ns +
                          sample->user_ns + sample->system_ns;
    thread->live = live;
    thread->time_ns = sample->time_ns;
    return check_totals(checker, sample->time_ns);
}

static const char *check_progress(Checker *checker, const ProgressEvent *progress)
{
    if (progress->time_ns < checker->progress_ns)
        return "the progress goes back in time";
    if (progress->paused_ns > progress->time_ns)
        return "the pauses are longer than the recording";
    checker->earlier_progress_ns = checker->progress_ns;
    checker->progress_ns = progress->time_ns;
    return check_totals(checker, progress->time_ns);
}

static const char *check_count(Checker *checker, const CountEvent *count)
{
    if (!count->counter || !count->thread)
        return "a count has no counter or no thread";
    checker->counted += count->count;
    if (checker->counted > CHECKER_MAX_TOTAL_COUNT)
        return "the counts are past the limit of 2^62";
    return check_totals(checker, count->time_ns);
}

const char *checker_check(Checker *checker, const Event *event)
{
    if (checker->started == (event->type == EVENT_START))
        return checker->started ? "it starts twice" : "it has no start";
    if (!references_are_defined(checker, event))
        return "an id is used before it is defined";
    checker->started = true;

    switch (event->type) {
    case EVENT_START:
        return event->start.stop_mode > STOP_NEVER ? "the stop mode is unknown" : NULL;
    case EVENT_STRING:
        return define(checker, EVENT_STRING, event->string.id);
    case EVENT_MODULE:
        return define(checker, EVENT_MODULE, event->module.id);
    case EVENT_FRAME:
        return define(checker, EVENT_FRAME, event->frame.id);
    case EVENT_STACK:
        return check_stack(checker, &event->stack);
    case EVENT_LOOP:
        return check_loop(checker, &event->loop);
    case EVENT_PROCESS:
        return check_process(checker, &event->process);
    case EVENT_THREAD:
        return check_thread(checker, &event->thread);
    case EVENT_WAIT:
        if (event->wait.kind >= WAIT_KIND_COUNT)
            return "a wait is of an unknown kind";
        return define(checker, EVENT_WAIT, event->wait.id);
    case EVENT_SAMPLE:
        return check_sample(checker, &event->sample);
    case EVENT_PROGRESS:
    case EVENT_END:
        return check_progress(checker, &event->progress);
    case EVENT_COUNTER:
        if (event->counter.id > EVENT_MAX_COUNTERS)
            return "the counters are past the limit of 64";
        return define(checker, EVENT_COUNTER, event->counter.id);
    case EVENT_COUNT:
        return check_count(checker, &event->count);
    case EVENT_COVERAGE:
        return event->coverage.counter ? NULL : "a coverage has no counter";
    case EVENT_BACKLOG:
        return event->backlog.process ? NULL : "a backlog has no process";
    case EVENT_WAKEUP:
        return event->wakeup.thread ? NULL : "a wake-up has no thread";
    case EVENT_TASKS:
        return event->tasks.process ? NULL : "tasks have no process";
    case EVENT_CPU:
    case EVENT_NOTE:
        break;
    }
    return NULL;
}
