#include "recording/fields.h"

#include <glib.h>

#define AT(member) .name = #member, .offset = offsetof(Event, member), .size = sizeof((Event){0}.member)

static const Field start_fields[] = {
    {AT(start.unix_time_ns)},
    {AT(start.rate_hz)},
    {AT(start.stop_mode)},
    {AT(start.architecture), .encoding = FIELD_TEXT},
    {AT(start.kernel_release), .encoding = FIELD_TEXT},
    {AT(start.target), .encoding = FIELD_TEXT},
    {AT(start.flags)},
};

static const Field string_fields[] = {
    {AT(string.id), .encoding = FIELD_DELTA},
    {AT(string.text), .encoding = FIELD_TEXT},
};

static const Field module_fields[] = {
    {AT(module.id), .encoding = FIELD_DELTA},
    {AT(module.name), .encoding = FIELD_TEXT},
    {AT(module.path), .encoding = FIELD_TEXT},
    {AT(module.build_id), .encoding = FIELD_TEXT},
};

static const Field frame_fields[] = {
    {AT(frame.id), .encoding = FIELD_DELTA},
    {AT(frame.flags)},
    {AT(frame.module), .refers_to = EVENT_MODULE},
    {AT(frame.function), .refers_to = EVENT_STRING},
    {AT(frame.address)},
    {AT(frame.file), .refers_to = EVENT_STRING},
    {AT(frame.line)},
    {AT(frame.loop), .refers_to = EVENT_LOOP},
    {AT(frame.language), .refers_to = EVENT_STRING},
};

static const Field stack_fields[] = {
    {AT(stack.id), .encoding = FIELD_DELTA},
    {AT(stack.caller), .encoding = FIELD_DELTA, .refers_to = EVENT_STACK},
    {AT(stack.frame), .refers_to = EVENT_FRAME},
};

static const Field process_fields[] = {
    {AT(process.id), .encoding = FIELD_DELTA},
    {AT(process.pid)},
    {AT(process.parent_pid)},
    {AT(process.name), .encoding = FIELD_TEXT},
    {AT(process.title), .encoding = FIELD_TEXT},
    {AT(process.flags)},
    {AT(process.user), .encoding = FIELD_TEXT},
    {AT(process.arguments), .encoding = FIELD_TEXT},
};

static const Field thread_fields[] = {
    {AT(thread.id), .encoding = FIELD_DELTA},
    {AT(thread.process), .refers_to = EVENT_PROCESS},
    {AT(thread.tid)},
    {AT(thread.name), .encoding = FIELD_TEXT},
};

static const Field wait_fields[] = {
    {AT(wait.id), .encoding = FIELD_DELTA},
    {AT(wait.kind)},
    {AT(wait.flags)},
    {AT(wait.syscall), .refers_to = EVENT_STRING},
    {AT(wait.wchan), .refers_to = EVENT_STRING},
    {AT(wait.resource), .refers_to = EVENT_STRING},
    {AT(wait.holder), .refers_to = EVENT_THREAD},
    {AT(wait.holder_state), .refers_to = EVENT_STRING},
    {AT(wait.resource_type)},
    {AT(wait.peer), .refers_to = EVENT_STRING},
    {AT(wait.event), .refers_to = EVENT_STRING},
    {AT(wait.holder_wait), .refers_to = EVENT_WAIT},
};

/* What repeats from sample to sample comes first, so that LZ4 finds it as one match. */
static const Field sample_fields[] = {
    {AT(sample.thread), .refers_to = EVENT_THREAD},
    {AT(sample.state)},
    {AT(sample.flags)},
    {AT(sample.wait), .refers_to = EVENT_WAIT},
    {AT(sample.kernel_stack), .refers_to = EVENT_STACK},
    {AT(sample.stack), .refers_to = EVENT_STACK},
    {AT(sample.user_ns)},
    {AT(sample.system_ns)},
    {AT(sample.time_ns), .encoding = FIELD_DELTA},
    {AT(sample.running_ns)},
    {AT(sample.runnable_ns)},
    {AT(sample.still_ns)},
    {AT(sample.sleeps)},
    {AT(sample.wait_ns)},
    {AT(sample.missed_waits)},
    {AT(sample.read_bytes)},
};

static const Field progress_fields[] = {
    {AT(progress.time_ns)},   {AT(progress.paused_ns)},       {AT(progress.ticks)},
    {AT(progress.stops)},     {AT(progress.disturbed_calls)}, {AT(progress.flags)},
    {AT(progress.all_ticks)}, {AT(progress.busy_ns)},         {AT(progress.steal_ns)},
    {AT(progress.ended_by)},
};

static const Field note_fields[] = {
    {AT(note.text), .encoding = FIELD_TEXT},
};

static const Field loop_fields[] = {
    {AT(loop.id), .encoding = FIELD_DELTA},
    {AT(loop.parent), .refers_to = EVENT_LOOP},
    {AT(loop.module), .refers_to = EVENT_MODULE},
    {AT(loop.function), .refers_to = EVENT_STRING},
    {AT(loop.address)},
    {AT(loop.file), .refers_to = EVENT_STRING},
    {AT(loop.first_line)},
    {AT(loop.last_line)},
};

static const Field counter_fields[] = {
    {AT(counter.id), .encoding = FIELD_DELTA},
    {AT(counter.name), .encoding = FIELD_TEXT},
    {AT(counter.flags)},
};

static const Field count_fields[] = {
    {AT(count.counter), .refers_to = EVENT_COUNTER},
    {AT(count.thread), .refers_to = EVENT_THREAD},
    {AT(count.kernel_stack), .refers_to = EVENT_STACK},
    {AT(count.stack), .refers_to = EVENT_STACK},
    {AT(count.count)},
    {AT(count.time_ns), .encoding = FIELD_DELTA},
};

static const Field coverage_fields[] = {
    {AT(coverage.counter), .refers_to = EVENT_COUNTER},
    {AT(coverage.time_ns), .encoding = FIELD_DELTA},
    {AT(coverage.enabled_ns)},
    {AT(coverage.counted_ns)},
    {AT(coverage.lost_samples)},
};

static const Field cpu_fields[] = {
    {AT(cpu.number)},
    {AT(cpu.time_ns), .encoding = FIELD_DELTA},
    {AT(cpu.length_ns), .encoding = FIELD_DELTA},
    {AT(cpu.use_ns[CPU_USER])},
    {AT(cpu.use_ns[CPU_KERNEL])},
    {AT(cpu.use_ns[CPU_HARD_IRQ])},
    {AT(cpu.use_ns[CPU_SOFT_IRQ])},
    {AT(cpu.use_ns[CPU_STEAL])},
    {AT(cpu.use_ns[CPU_IOWAIT])},
    {AT(cpu.use_ns[CPU_IDLE])},
};

static const Field backlog_fields[] = {
    {AT(backlog.process), .refers_to = EVENT_PROCESS},
    {AT(backlog.type)},
    {AT(backlog.resource), .refers_to = EVENT_STRING},
    {AT(backlog.holder), .refers_to = EVENT_THREAD},
    {AT(backlog.count)},
    {AT(backlog.limit)},
    {AT(backlog.oldest_ns)},
    {AT(backlog.time_ns), .encoding = FIELD_DELTA},
    {AT(backlog.length_ns), .encoding = FIELD_DELTA},
};

static const Field wakeup_fields[] = {
    {AT(wakeup.thread), .refers_to = EVENT_THREAD},
    {AT(wakeup.wait_stack), .refers_to = EVENT_STACK},
    {AT(wakeup.source)},
    {AT(wakeup.waker), .refers_to = EVENT_THREAD},
    {AT(wakeup.stack), .refers_to = EVENT_STACK},
    {AT(wakeup.remedy), .refers_to = EVENT_STRING},
    {AT(wakeup.time_ns), .encoding = FIELD_DELTA},
    {AT(wakeup.waited_ns)},
};

static const Field tasks_fields[] = {
    {AT(tasks.process), .refers_to = EVENT_PROCESS},
    {AT(tasks.language), .refers_to = EVENT_STRING},
    {AT(tasks.stack), .refers_to = EVENT_STACK},
    {AT(tasks.creator), .refers_to = EVENT_STACK},
    {AT(tasks.wait), .refers_to = EVENT_WAIT},
    {AT(tasks.flags)},
    {AT(tasks.count)},
    {AT(tasks.seen)},
    {AT(tasks.newcomers)},
    {AT(tasks.time_ns), .encoding = FIELD_DELTA},
    {AT(tasks.length_ns), .encoding = FIELD_DELTA},
};

static const FieldList lists[EVENT_TYPE_COUNT] = {
    [EVENT_START] = {start_fields, G_N_ELEMENTS(start_fields)},
    [EVENT_STRING] = {string_fields, G_N_ELEMENTS(string_fields)},
    [EVENT_MODULE] = {module_fields, G_N_ELEMENTS(module_fields)},
    [EVENT_FRAME] = {frame_fields, G_N_ELEMENTS(frame_fields)},
    [EVENT_STACK] = {stack_fields, G_N_ELEMENTS(stack_fields)},
    [EVENT_PROCESS] = {process_fields, G_N_ELEMENTS(process_fields)},
    [EVENT_THREAD] = {thread_fields, G_N_ELEMENTS(thread_fields)},
    [EVENT_WAIT] = {wait_fields, G_N_ELEMENTS(wait_fields)},
    [EVENT_SAMPLE] = {sample_fields, G_N_ELEMENTS(sample_fields)},
    [EVENT_PROGRESS] = {progress_fields, G_N_ELEMENTS(progress_fields)},
    [EVENT_NOTE] = {note_fields, G_N_ELEMENTS(note_fields)},
    [EVENT_END] = {progress_fields, G_N_ELEMENTS(progress_fields)},
    [EVENT_LOOP] = {loop_fields, G_N_ELEMENTS(loop_fields)},
    [EVENT_COUNTER] = {counter_fields, G_N_ELEMENTS(counter_fields)},
    [EVENT_COUNT] = {count_fields, G_N_ELEMENTS(count_fields)},
    [EVENT_COVERAGE] = {coverage_fields, G_N_ELEMENTS(coverage_fields)},
    [EVENT_CPU] = {cpu_fields, G_N_ELEMENTS(cpu_fields)},
    [EVENT_BACKLOG] = {backlog_fields, G_N_ELEMENTS(backlog_fields)},
    [EVENT_WAKEUP] = {wakeup_fields, G_N_ELEMENTS(wakeup_fields)},
    [EVENT_TASKS] = {tasks_fields, G_N_ELEMENTS(tasks_fields)},
};

FieldList fields_of(uint64_t type)
{
    return type < G_N_ELEMENTS(lists) ? lists[type] : (FieldList){0};
}

const Field *fields_own_id(EventType type)
{
    /* Only a definition begins with a difference: that of its id from the last. */
    const Field *first = lists[type].fields;
    return first->encoding == FIELD_DELTA ? first : NULL;
}

const Field *fields_time(EventType type)
{
    FOR_EACH_FIELD (field, type)
        if (g_str_has_suffix(field->name, ".time_ns"))
            return field;
    return NULL;
}
