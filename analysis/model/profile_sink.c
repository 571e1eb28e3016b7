/* Builds a profile from events. */
#include "analysis/model/counter.h"
#include "analysis/model/frames.h"
#include "analysis/model/profile.h"
#include "analysis/model/stack_table.h"
#include "analysis/model/timeline.h"
#include "analysis/model/usual_wait.h"
#include "analysis/model/wakeups.h"
#include "base/text.h"
#include "recording/old_resource.h"

static const char *intern(Profile *profile, const char *bytes)
{
    g_autofree char *printable = text_printable(bytes);
    return g_string_chunk_insert_const(profile->text, printable);
}

static void *item_by_id(const GPtrArray *table, uint32_t id)
{
    return id && id <= table->len ? table->pdata[id - 1] : NULL;
}

static const char *text_by_id(const Profile *profile, StringId id)
{
    return item_by_id(profile->strings, id) ?: profile->no_module.name;
}

static void *append(Profile *profile, GPtrArray *table, const void *item, size_t size)
{
    void *copy = arena_copy(&profile->items, item, size);
    g_ptr_array_add(table, copy);
    return copy;
}

static void add_start(Profile *profile, const StartEvent *event)
{
    profile->start = *event;
    profile->start.architecture = intern(profile, event->architecture);
    profile->start.kernel_release = intern(profile, event->kernel_release);
    profile->start.target = intern(profile, event->target);
}

static void add_module(Profile *profile, const ModuleEvent *event)
{
    Module module = {
        .id = event->id,
        .name = intern(profile, event->name),
        .path = intern(profile, event->path),
        .build_id = intern(profile, event->build_id),
    };
    append(profile, profile->modules, &module, sizeof module);
}

static void add_loop(Profile *profile, const LoopEvent *event)
{
    Loop loop = {
        .id = event->id,
        .parent = item_by_id(profile->loops, event->parent),
        .function = text_by_id(profile, event->function),
        .module = item_by_id(profile->modules, event->module) ?: &profile->no_module,
        .file = text_by_id(profile, event->file),
        .first_line = event->first_line,
        .last_line = event->last_line,
        .address = event->address,
    };
    append(profile, profile->loops, &loop, sizeof loop);
}

static void add_frame(Profile *profile, const FrameEvent *event)
{
    Frame frame = {
        .id = event->id,
        .flags = event->flags,
        .function = text_by_id(profile, event->function),
        .module = item_by_id(profile->modules, event->module) ?: &profile->no_module,
        .file = text_by_id(profile, event->file),
        .line = event->line,
        .address = event->address,
        .loop = item_by_id(profile->loops, event->loop),
        .language = text_by_id(profile, event->language),
    };
    frame.origin = frame_origin(&frame);
    frame.wrapper = frame_is_wrapper(&frame);
    append(profile, profile->frames, &frame, sizeof frame);
}

static void add_stack(Profile *profile, const StackEvent *event)
{
    stack_table_add(profile, item_by_id(profile->stacks, event->caller),
                    item_by_id(profile->frames, event->frame));
}

/* PostgreSQL ends a title with what the process does at that moment. A report is of all moments, so it keeps
 * only the words that have not changed. */
static char *lasting_title(const char *old, const char *new)
{
    if (!old || !g_str_has_prefix(old, "postgres: ") || !g_str_has_prefix(new, "postgres: "))
        return g_strdup(new);
    size_t length = 0;
    for (size_t word; old[length] && new[length]; length += word) {
        word = 1 + strcspn(old + length + 1, " ");
        if (word != 1 + strcspn(new + length + 1, " ") || memcmp(old + length, new + length, word) != 0)
            break;
    }
    return g_strndup(old, length);
}

static void add_process(Profile *profile, const ProcessEvent *event)
{
    Process *process = item_by_id(profile->processes, event->id);
    if (!process) {
        Process new = {.id = event->id, .pid = event->pid, .threads = g_ptr_array_new()};
        process = append(profile, profile->processes, &new, sizeof new);
    }
    process->parent_pid = event->parent_pid;
    process->flags = event->flags;
    process->name = intern(profile, event->name);
    g_autofree char *title = lasting_title(process->title, intern(profile, event->title));
    process->title = intern(profile, title);
    process->user = intern(profile, event->user ?: "");
    process->arguments = intern(profile, event->arguments ?: "");
}

static void add_thread(Profile *profile, const ThreadEvent *event)
{
    Thread *thread = item_by_id(profile->threads, event->id);
    if (!thread) {
        Process *process = item_by_id(profile->processes, event->process);
        Thread new = {.id = event->id, .tid = event->tid, .process = process};
        new.samples = sample_list_new(profile->samples);
        thread = append(profile, profile->threads, &new, sizeof new);
        g_ptr_array_add(process->threads, thread);
    }
    thread->name = intern(profile, event->name);
}

static Wait wait_from_event(const Profile *profile, const WaitEvent *event)
{
    return (Wait){
        .kind = event->kind < WAIT_KIND_COUNT ? event->kind : WAIT_OTHER,
        .flags = event->flags,
        .syscall = text_by_id(profile, event->syscall),
        .wchan = text_by_id(profile, event->wchan),
        .resource = text_by_id(profile, event->resource),
        .resource_type = event->resource_type,
        .peer = text_by_id(profile, event->peer),
        .event = text_by_id(profile, event->event),
        .holder = item_by_id(profile->threads, event->holder),
        .holder_state = text_by_id(profile, event->holder_state),
        .holder_wait = item_by_id(profile->waits, event->holder_wait),
    };
}

static void add_wait(Profile *profile, const WaitEvent *event)
{
    Wait wait = wait_from_event(profile, event);
    if (wait.resource_type == RESOURCE_UNTYPED)
        wait.resource_type = old_resource_type(wait.kind, wait.resource, &wait.peer);
    wait.peer = g_string_chunk_insert_const(profile->text, wait.peer);
    append(profile, profile->waits, &wait, sizeof wait);
}

static void add_sample(Profile *profile, const SampleEvent *event)
{
    Sample sample = {
        .stack = item_by_id(profile->stacks, event->stack),
        .kernel_stack = item_by_id(profile->stacks, event->kernel_stack),
        .state = event->state,
        .flags = event->flags,
    };
    Thread *thread = item_by_id(profile->threads, event->thread);
    if (event->state == SAMPLE_BLOCKED || event->state == SAMPLE_WOKEN)
        sample.wait = usual_wait_settle(profile, thread, &sample, item_by_id(profile->waits, event->wait));
    TimedSample timed = {
        .sample = &sample,
        .time_ns = event->time_ns,
        .still_ns = event->still_ns,
        .running_ns = event->running_ns,
        .runnable_ns = event->runnable_ns,
        .user_ns = event->user_ns,
        .system_ns = event->system_ns,
        .sleeps = event->sleeps,
        .wait_ns = event->wait_ns,
        .missed_waits = event->missed_waits,
        .read_bytes = event->read_bytes,
    };
    timeline_append(thread, &timed);
    profile->has_schedstat |= event->flags & SAMPLE_SLEEPS_COUNTED || event->running_ns || event->runnable_ns;
    /* A recording that was cut short has samples after its last PROGRESS. */
    profile->last_sample_ns = MAX(profile->last_sample_ns, event->time_ns);
}

static void add_count(Profile *profile, const CountEvent *event)
{
    Occurrence occurrence = {
        .stack = item_by_id(profile->stacks, event->stack),
        .kernel_stack = item_by_id(profile->stacks, event->kernel_stack),
        .time_ns = event->time_ns,
        .count = event->count,
    };
    counter_add(item_by_id(profile->counters, event->counter), item_by_id(profile->threads, event->thread),
                occurrence);
}

static void add_coverage(Profile *profile, const CoverageEvent *event)
{
    const Counter *counter = item_by_id(profile->counters, event->counter);
    g_array_append_vals(counter->coverage, event, 1);
}

static void add_backlog(Profile *profile, const BacklogEvent *event)
{
    BacklogSample sample = {
        .process = item_by_id(profile->processes, event->process),
        .type = event->type,
        .limit = event->limit,
        .resource = text_by_id(profile, event->resource),
        .holder = item_by_id(profile->threads, event->holder),
        .count = event->count,
        .oldest_ns = event->oldest_ns,
        .time_ns = event->time_ns,
        .length_ns = event->length_ns,
    };
    if (event->type < BACKLOG_TYPE_COUNT)
        g_array_append_val(profile->backlogs, sample);
}

static void add_tasks(Profile *profile, const TasksEvent *event)
{
    uint32_t count = MIN(event->count, UINT32_MAX);
    TasksSample sample = {
        .process = item_by_id(profile->processes, event->process),
        .language = text_by_id(profile, event->language),
        .stack = item_by_id(profile->stacks, event->stack),
        .creator = item_by_id(profile->stacks, event->creator),
        .wait = item_by_id(profile->waits, event->wait) ?: &profile->no_wait,
        .flags = event->flags,
        .count = count,
        .seen = MIN(event->seen, count),
        .newcomers = MIN(event->newcomers, count),
        .time_ns = event->time_ns,
        .length_ns = MIN(event->length_ns, event->time_ns),
    };
    g_array_append_val(profile->tasks, sample);
}

static void add_wakeup(Profile *profile, const WakeupEvent *event)
{
    Wakeup wakeup = {
        .source = event->source,
        .waker = event->source == WAKER_THREAD ? item_by_id(profile->threads, event->waker) : NULL,
        .stack = event->source == WAKER_THREAD ? item_by_id(profile->stacks, event->stack) : NULL,
        .time_ns = event->time_ns,
        .waited_ns = MIN(event->waited_ns, event->time_ns),
    };
    if (event->source == WAKER_UNSEEN)
        profile->waker_remedy = text_by_id(profile, event->remedy);
    else if (event->source < WAKER_SOURCE_COUNT && event->wait_stack)
        wakeups_add(profile, item_by_id(profile->threads, event->thread),
                    item_by_id(profile->stacks, event->wait_stack), wakeup);
}

static void add_note(Profile *profile, const NoteEvent *event)
{
    const char *text = intern(profile, event->text);
    if (!g_ptr_array_find(profile->notes, text, NULL))
        g_ptr_array_add(profile->notes, (char *)text);
}

static void add_progress(Profile *profile, const ProgressEvent *event)
{
    const ProgressEvent *previous = &profile->progress;
    if (event->paused_ns > previous->paused_ns) {
        PausedSpan pause = {.begin_ns = previous->time_ns,
                            .end_ns = event->time_ns,
                            .paused_ns = event->paused_ns - previous->paused_ns};
        g_array_append_val(profile->pauses, pause);
    }
    profile->progress = *event;
}

static bool accept_event(EventSink *sink, const Event *event)
{
    Profile *profile = (Profile *)sink;
    switch (event->type) {
    case EVENT_START:
        add_start(profile, &event->start);
        break;
    case EVENT_STRING:
        g_ptr_array_add(profile->strings, (char *)intern(profile, event->string.text));
        break;
    case EVENT_MODULE:
        add_module(profile, &event->module);
        break;
    case EVENT_LOOP:
        add_loop(profile, &event->loop);
        break;
    case EVENT_FRAME:
        add_frame(profile, &event->frame);
        break;
    case EVENT_STACK:
        add_stack(profile, &event->stack);
        break;
    case EVENT_PROCESS:
        add_process(profile, &event->process);
        break;
    case EVENT_THREAD:
        add_thread(profile, &event->thread);
        break;
    case EVENT_WAIT:
        add_wait(profile, &event->wait);
        break;
    case EVENT_SAMPLE:
        add_sample(profile, &event->sample);
        break;
    case EVENT_COUNTER:
        g_ptr_array_add(profile->counters,
                        counter_new(intern(profile, event->counter.name), event->counter.flags));
        break;
    case EVENT_COUNT:
        add_count(profile, &event->count);
        break;
    case EVENT_COVERAGE:
        add_coverage(profile, &event->coverage);
        break;
    case EVENT_CPU:
        g_array_append_val(profile->cpu_times, event->cpu);
        break;
    case EVENT_BACKLOG:
        add_backlog(profile, &event->backlog);
        break;
    case EVENT_WAKEUP:
        add_wakeup(profile, &event->wakeup);
        break;
    case EVENT_TASKS:
        add_tasks(profile, &event->tasks);
        break;
    case EVENT_NOTE:
        add_note(profile, &event->note);
        break;
    case EVENT_PROGRESS:
    case EVENT_END:
        add_progress(profile, &event->progress);
        profile->ended = event->type == EVENT_END;
        break;
    }
    return true;
}

static void process_clear(void *process)
{
    g_ptr_array_unref(((Process *)process)->threads);
}

static void thread_clear(void *thread)
{
    sample_list_free(((Thread *)thread)->samples);
}

Profile *profile_new(void)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .sink.accept = accept_event,
        .notes = g_ptr_array_new(),
        .pauses = g_array_new(FALSE, FALSE, sizeof(PausedSpan)),
        .cpu_times = g_array_new(FALSE, FALSE, sizeof(CpuEvent)),
        .backlogs = g_array_new(FALSE, FALSE, sizeof(BacklogSample)),
        .tasks = g_array_new(FALSE, FALSE, sizeof(TasksSample)),
        .wakeups = wakeups_table_new(),
        .strings = g_ptr_array_new(),
        .modules = g_ptr_array_new(),
        .loops = g_ptr_array_new(),
        .frames = g_ptr_array_new(),
        .stacks = g_ptr_array_new(),
        .processes = g_ptr_array_new_with_free_func(process_clear),
        .threads = g_ptr_array_new_with_free_func(thread_clear),
        .waits = g_ptr_array_new(),
        .counters = g_ptr_array_new_with_free_func((GDestroyNotify)counter_free),
        .samples = sample_store_new(),
        .own_waits = own_waits_new(),
        .plain_stacks = plain_stacks_new(),
        .text = g_string_chunk_new(EVENT_MAX_TEXT),
    };
    const char *empty = intern(profile, "");
    profile->start = (StartEvent){.architecture = empty, .kernel_release = empty, .target = empty};
    profile->no_module = (Module){.name = empty, .path = empty, .build_id = empty};
    profile->no_wait = wait_from_event(profile, &(WaitEvent){0});
    return profile;
}

void profile_free(Profile *profile)
{
    GPtrArray *tables[] = {profile->notes,  profile->strings,   profile->modules, profile->frames,
                           profile->stacks, profile->processes, profile->threads, profile->waits,
                           profile->loops,  profile->counters};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_ptr_array_unref(tables[i]);
    g_array_unref(profile->cpu_times);
    g_array_unref(profile->pauses);
    g_array_unref(profile->backlogs);
    g_array_unref(profile->tasks);
    g_hash_table_unref(profile->wakeups);
    sample_store_free(profile->samples);
    g_clear_pointer(&profile->own_waits, registry_free);
    registry_free(profile->plain_stacks);
    arena_clear(&profile->items);
    g_string_chunk_free(profile->text);
    g_free(profile);
}

EventSink *profile_sink(Profile *profile)
{
    return &profile->sink;
}
