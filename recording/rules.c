#include "recording/rules.h"

#include "recording/fields.h"

typedef struct {
    uint64_t time_ns; /* of its last sample */
    ProcessId process;
    bool live; /* time passes for it */
} ThreadState;

struct Rules {
    bool started;
    uint32_t defined[EVENT_TYPE_COUNT]; /* the highest id of each kind */

    /* By id. */
    GArray *stack_depths;  /* uint32_t */
    GArray *process_flags; /* uint32_t */
    GArray *threads;       /* ThreadState */

    uint64_t progress_ns;
    uint64_t earlier_progress_ns;
    uint64_t latest_ns; /* of any event */

    /* All threads' wall time so far is `live_threads * latest_ns + wall_offset_ns`. */
    uint32_t live_threads;
    __int128 wall_offset_ns;
    __int128 booked_ns; /* every duration of every sample */
};

static GArray *table_by_id(size_t element_size)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, element_size), 1);
}

Rules *rules_new(void)
{
    Rules *rules = g_new0(Rules, 1);
    rules->stack_depths = table_by_id(sizeof(uint32_t));
    rules->process_flags = table_by_id(sizeof(uint32_t));
    rules->threads = table_by_id(sizeof(ThreadState));
    return rules;
}

void rules_free(Rules *rules)
{
    g_array_unref(rules->stack_depths);
    g_array_unref(rules->process_flags);
    g_array_unref(rules->threads);
    g_free(rules);
}

static bool references_are_defined(const Rules *rules, const Event *event)
{
    FieldList list = fields_of(event->type);
    for (const Field *field = list.fields; field < list.fields + list.count; field++)
        if (field->refers_to && field_number(field, event) > rules->defined[field->refers_to])
            return false;
    return true;
}

static bool is_defined(const Rules *rules, EventType kind, uint32_t id)
{
    return id > 0 && id <= rules->defined[kind];
}

static const char *define(Rules *rules, EventType kind, uint32_t id)
{
    if (id != ++rules->defined[kind])
        return "an id is out of sequence";
    return id > RULES_MAX_IDS ? "an id is past the limit of 33,554,432" : NULL;
}

static const char *check_stack(Rules *rules, const StackEvent *stack)
{
    if (!stack->frame)
        return "a stack has no frame";
    uint32_t depth = g_array_index(rules->stack_depths, uint32_t, stack->caller) + 1;
    if (depth > EVENT_MAX_DEPTH)
        return "a stack is past the limit of 32,768 frames";
    g_array_append_val(rules->stack_depths, depth);
    return define(rules, EVENT_STACK, stack->id);
}

static const char *check_process(Rules *rules, const ProcessEvent *process)
{
    if (is_defined(rules, EVENT_PROCESS, process->id)) {
        g_array_index(rules->process_flags, uint32_t, process->id) = process->flags;
        return NULL;
    }
    if (rules->defined[EVENT_PROCESS] == EVENT_MAX_THREADS)
        return "the processes are past the limit of 4,194,304";
    g_array_append_val(rules->process_flags, process->flags);
    return define(rules, EVENT_PROCESS, process->id);
}

static const char *check_thread(Rules *rules, const ThreadEvent *thread)
{
    if (!thread->process)
        return "a thread has no process";
    if (is_defined(rules, EVENT_THREAD, thread->id)) {
        bool moved = g_array_index(rules->threads, ThreadState, thread->id).process != thread->process;
        return moved ? "a thread changes its process" : NULL;
    }
    if (rules->defined[EVENT_THREAD] == EVENT_MAX_THREADS)
        return "the threads are past the limit of 4,194,304";
    ThreadState state = {.process = thread->process};
    g_array_append_val(rules->threads, state);
    return define(rules, EVENT_THREAD, thread->id);
}

static const char *check_totals(Rules *rules, uint64_t time_ns)
{
    if (time_ns > RULES_MAX_TIME_NS)
        return "a time is past the limit of 417 days";
    rules->latest_ns = MAX(rules->latest_ns, time_ns);
    __int128 wall_ns = (__int128)rules->live_threads * rules->latest_ns + rules->wall_offset_ns;
    if (wall_ns > RULES_MAX_TOTAL_NS || rules->booked_ns > RULES_MAX_TOTAL_NS)
        return "the threads' total time is past the limit of 146 years";
    return NULL;
}

static const char *check_sample(Rules *rules, const SampleEvent *sample)
{
    if (!sample->thread)
        return "a sample has no thread";
    if (sample->state >= SAMPLE_STATE_COUNT)
        return "a sample has an unknown state";
    ThreadState *thread = &g_array_index(rules->threads, ThreadState, sample->thread);
    if (g_array_index(rules->process_flags, uint32_t, thread->process) & PROCESS_OUTSIDE)
        return "a process that was not profiled has a sample";
    if (sample->time_ns < thread->time_ns || sample->time_ns < rules->earlier_progress_ns)
        return "a sample goes back in time";

    bool live = sample->state != SAMPLE_GONE;
    int change = (int)live - (int)thread->live;
    rules->live_threads += change;
    rules->wall_offset_ns -= (__int128)change * sample->time_ns;
    rules->booked_ns += (__int128)sample->still_ns + sample->running_ns + sample->runnable_ns +
                        sample->user_ns + sample->system_ns;
    thread->live = live;
    thread->time_ns = sample->time_ns;
    return check_totals(rules, sample->time_ns);
}

static const char *check_progress(Rules *rules, const ProgressEvent *progress)
{
    if (progress->time_ns < rules->progress_ns)
        return "the progress goes back in time";
    if (progress->paused_ns > progress->time_ns)
        return "the pauses are longer than the recording";
    rules->earlier_progress_ns = rules->progress_ns;
    rules->progress_ns = progress->time_ns;
    return check_totals(rules, progress->time_ns);
}

const char *rules_check(Rules *rules, const Event *event)
{
    if (rules->started == (event->type == EVENT_START))
        return rules->started ? "it starts twice" : "it has no start";
    if (!references_are_defined(rules, event))
        return "an id is used before it is defined";
    rules->started = true;

    switch (event->type) {
    case EVENT_START:
        return event->start.stop_mode > STOP_NEVER ? "the stop mode is unknown" : NULL;
    case EVENT_STRING:
        return define(rules, EVENT_STRING, event->string.id);
    case EVENT_MODULE:
        return define(rules, EVENT_MODULE, event->module.id);
    case EVENT_FRAME:
        return define(rules, EVENT_FRAME, event->frame.id);
    case EVENT_STACK:
        return check_stack(rules, &event->stack);
    case EVENT_PROCESS:
        return check_process(rules, &event->process);
    case EVENT_THREAD:
        return check_thread(rules, &event->thread);
    case EVENT_WAIT:
        if (event->wait.kind >= WAIT_KIND_COUNT)
            return "a wait is of an unknown kind";
        return define(rules, EVENT_WAIT, event->wait.id);
    case EVENT_SAMPLE:
        return check_sample(rules, &event->sample);
    case EVENT_PROGRESS:
    case EVENT_END:
        return check_progress(rules, &event->progress);
    case EVENT_NOTE:
        break;
    }
    return NULL;
}
