#include "sampler/naming/queue.h"

#include "base/clock.h"
#include "base/own_thread.h"
#include "sampler/naming/backlog_sender.h"
#include "sampler/naming/namer.h"

#include <malloc.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    MAX_HELD_ROUNDS = 8,
    FULL_BATCH = 256,
    BATCH_OVERHEAD = 512,
    AGE_INTERVAL_S = 60,
};

typedef enum {
    ENTRY_EVENT, /* needs no naming */
    ENTRY_PROCESS,
    ENTRY_THREAD,
    ENTRY_THREAD_ENDED,
    ENTRY_PROCESS_ENDED,
    ENTRY_EVICTED_MODULE,
    ENTRY_SAMPLE,
    ENTRY_BACKLOGS,
    ENTRY_WAKEUP,
    ENTRY_TASKS,
} EntryKind;

typedef struct {
    EntryKind kind;
    Event event;
    pid_t pid;
    bool is_new;
    Observation *observation;
    CodeModule *module;
    Waking *waking;
    TaskLook *tasks;
} QueueEntry;

typedef struct {
    GArray *entries;
    GStringChunk *text;
    size_t size; /* of its memory, roughly */
    bool is_last;
} Batch;

struct Queue {
    Event start; /* set before the first flush, and sent again at each cut */
    uint64_t origin_ns;
    uint64_t progress_ns[2]; /* the last two, of which the earlier is the oldest that a sample may be */
    bool drops_samples;
    uint64_t backlogs_due_ns;
    Batch *open_batch;
    unsigned held_rounds; /* of the open batch */
    unsigned calm_rounds; /* since the last entry that could not wait */
    GHashTable *note_topics;
    GAsyncQueue *batches;
    OwnThread thread;
    atomic_bool sink_failed;
    atomic_bool wants_cut;
    atomic_size_t backlog; /* the size of the batches that are flushed and not yet delivered */

    /* Only the naming thread uses these. */
    Naming naming;
    BacklogSender *backlogs;
    Contributor *contributor; /* NULL if there is none, and after END */
    uint64_t segment_ns;
    uint64_t last_cut_ns;
    uint64_t last_aged_ns;
};

static void entry_clear(gpointer entry)
{
    observation_free(((QueueEntry *)entry)->observation);
    waking_free(((QueueEntry *)entry)->waking);
    task_look_free(((QueueEntry *)entry)->tasks);
}

static Batch *batch_new(void)
{
    Batch *batch = g_new(Batch, 1);
    *batch =
        (Batch){.entries = g_array_new(FALSE, FALSE, sizeof(QueueEntry)), .text = g_string_chunk_new(256)};
    g_array_set_clear_func(batch->entries, entry_clear);
    return batch;
}

static void batch_free(Batch *batch)
{
    g_array_unref(batch->entries);
    g_string_chunk_free(batch->text);
    g_free(batch);
}

/* At a PROGRESS, every process that will be heard of again has a living thread. */
static void cut_segment(Queue *queue, const Event *progress)
{
    queue->last_cut_ns = progress->progress.time_ns;
    queue->wants_cut = false;
    /* The clock on the wall may have been set since, or the machine suspended. */
    queue->start.start.unix_time_ns =
        (uint64_t)g_get_real_time() * NS_PER_US - (clock_now_ns() - queue->origin_ns);
    namer_forget(queue->naming.namer);
    intern_forget(queue->naming.interner);
    if (queue->contributor)
        queue->contributor->forget(queue->contributor);
    intern_send(queue->naming.interner, &queue->start);
    thread_ids_restart(queue->naming.thread_ids);
    intern_send(queue->naming.interner, progress);
}

static void take_contribution(Queue *queue)
{
    if (queue->contributor)
        queue->contributor->contribute(queue->contributor, &queue->naming);
}

static void deliver_event(Queue *queue, const Event *event)
{
    if (event->type == EVENT_PROGRESS || event->type == EVENT_END)
        take_contribution(queue);
    if (event->type == EVENT_END)
        queue->contributor = NULL;
    intern_send(queue->naming.interner, event);
    if (event->type != EVENT_PROGRESS)
        return;
    if (queue->wants_cut ||
        (queue->segment_ns && event->progress.time_ns - queue->last_cut_ns >= queue->segment_ns))
        cut_segment(queue, event);
    if (event->progress.time_ns - queue->last_aged_ns >= AGE_INTERVAL_S * NS_PER_S) {
        queue->last_aged_ns = event->progress.time_ns;
        namer_age(queue->naming.namer);
        /* Else malloc keeps the most that a backlog or an evicted module ever took. */
        malloc_trim(0);
    }
}

static void deliver(Queue *queue, const QueueEntry *entry)
{
    switch (entry->kind) {
    case ENTRY_EVENT:
        deliver_event(queue, &entry->event);
        break;
    case ENTRY_PROCESS:
        thread_ids_process(queue->naming.thread_ids, entry->event.process, entry->is_new);
        break;
    case ENTRY_THREAD:
        thread_ids_thread(queue->naming.thread_ids, entry->pid, entry->event.thread, entry->is_new);
        break;
    case ENTRY_THREAD_ENDED:
        thread_ids_thread_ended(queue->naming.thread_ids, entry->pid);
        break;
    case ENTRY_PROCESS_ENDED:
        thread_ids_process_ended(queue->naming.thread_ids, entry->pid);
        break;
    case ENTRY_EVICTED_MODULE:
        namer_free_module(queue->naming.namer, entry->module);
        break;
    case ENTRY_SAMPLE:
        namer_send_sample(queue->naming.namer, entry->observation);
        break;
    case ENTRY_BACKLOGS:
        backlog_sender_look(queue->backlogs, entry->event.backlog, queue->origin_ns);
        break;
    case ENTRY_WAKEUP:
        namer_send_wakeup(queue->naming.namer, entry->waking);
        break;
    case ENTRY_TASKS:
        namer_send_tasks(queue->naming.namer, entry->tasks);
        break;
    }
}

static void deliver_batches(void *data)
{
    Queue *queue = data;
    /* A batch thread does not push the target off its CPU when it wakes. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    for (bool done = false; !done;) {
        Batch *batch = g_async_queue_pop(queue->batches);
        for (guint i = 0; i < batch->entries->len; i++)
            deliver(queue, &g_array_index(batch->entries, QueueEntry, i));
        take_contribution(queue);
        queue->sink_failed = intern_sink_failed(queue->naming.interner);
        done = batch->is_last;
        queue->backlog -= batch->size;
        batch_free(batch);
    }
}

Queue *queue_new(EventSink *sink, CauseFinder *finder, NamingOptions options)
{
    Queue *queue = g_new0(Queue, 1);
    queue->open_batch = batch_new();
    queue->note_topics = g_hash_table_new(g_str_hash, g_str_equal);
    queue->batches = g_async_queue_new();
    queue->naming.interner = intern_new(sink);
    queue->naming.thread_ids = thread_ids_new(queue->naming.interner);
    queue->naming.namer = namer_new(queue->naming.interner, queue->naming.thread_ids, finder, options);
    queue->backlogs = backlog_sender_new(queue->naming.interner, queue->naming.thread_ids, finder);
    queue->segment_ns = options.segment_ns;
    queue->thread = (OwnThread){.name = "naming", .run = deliver_batches, .data = queue};
    own_thread_start(&queue->thread);
    return queue;
}

void queue_add_contributor(Queue *queue, Contributor *contributor)
{
    queue->contributor = contributor;
}

void queue_free(Queue *queue)
{
    g_array_set_size(queue->open_batch->entries, 0);
    queue->open_batch->is_last = true;
    queue->backlog += queue->open_batch->size;
    g_async_queue_push(queue->batches, queue->open_batch);
    own_thread_join(&queue->thread);

    backlog_sender_free(queue->backlogs);
    namer_free(queue->naming.namer);
    thread_ids_free(queue->naming.thread_ids);
    intern_free(queue->naming.interner);
    g_async_queue_unref(queue->batches);
    g_hash_table_unref(queue->note_topics);
    g_free(queue);
}

static void add(Queue *queue, QueueEntry entry)
{
    /* Only a wait's peer or holder has to be looked for while it lasts. */
    const Cause *cause = entry.observation ? &entry.observation->cause : NULL;
    if (!cause || cause->detail || cause->holder_pid)
        queue->calm_rounds = 0;
    g_array_append_val(queue->open_batch->entries, entry);
    queue->open_batch->size += sizeof entry + (entry.observation ? observation_size(entry.observation) : 0);
}

static const char *keep_text(Queue *queue, const char *text)
{
    return g_string_chunk_insert_len(queue->open_batch->text, text,
                                     (gssize)strnlen(text, EVENT_MAX_TEXT - 1));
}

void queue_start(Queue *queue, StartEvent start, uint64_t origin_ns)
{
    queue->origin_ns = origin_ns;
    start.architecture = g_intern_string(start.architecture);
    start.kernel_release = g_intern_string(start.kernel_release);
    start.target = g_intern_string(keep_text(queue, start.target));
    queue->start = (Event){.type = EVENT_START, .start = start};
    QueueEntry entry = {.event = queue->start};
    g_array_prepend_val(queue->open_batch->entries, entry);
}

void queue_cut_segment(Queue *queue)
{
    queue->wants_cut = true;
}

void queue_process(Queue *queue, ProcessEvent process, bool is_new)
{
    process.name = keep_text(queue, process.name);
    process.title = keep_text(queue, process.title);
    process.user = keep_text(queue, process.user ?: "");
    process.arguments = keep_text(queue, process.arguments ?: "");
    add(queue, (QueueEntry){.kind = ENTRY_PROCESS, .event.process = process, .is_new = is_new});
}

void queue_thread(Queue *queue, pid_t pid, ThreadEvent thread, bool is_new)
{
    thread.name = keep_text(queue, thread.name);
    add(queue, (QueueEntry){.kind = ENTRY_THREAD, .event.thread = thread, .pid = pid, .is_new = is_new});
}

void queue_thread_ended(Queue *queue, pid_t tid)
{
    add(queue, (QueueEntry){.kind = ENTRY_THREAD_ENDED, .pid = tid});
}

void queue_process_ended(Queue *queue, pid_t pid)
{
    add(queue, (QueueEntry){.kind = ENTRY_PROCESS_ENDED, .pid = pid});
}

void queue_evicted_module(Queue *queue, CodeModule *module)
{
    add(queue, (QueueEntry){.kind = ENTRY_EVICTED_MODULE, .module = module});
}

void queue_drop_samples(Queue *queue, bool drops)
{
    queue->drops_samples = drops;
}

void queue_sample(Queue *queue, Observation *observation)
{
    if (queue->drops_samples) {
        observation_free(observation);
        return;
    }
    uint64_t *time_ns = &observation->sample.time_ns;
    *time_ns = MAX(*time_ns - queue->origin_ns, queue->progress_ns[0]);
    add(queue, (QueueEntry){.kind = ENTRY_SAMPLE, .observation = observation});
    /* So that debug info is loaded during a long first tick, and not after it. */
    if (queue->open_batch->entries->len >= FULL_BATCH)
        queue_flush(queue);
}

void queue_wakeup(Queue *queue, Waking waking)
{
    waking.event.time_ns -= queue->origin_ns;
    QueueEntry entry = {.kind = ENTRY_WAKEUP, .waking = g_memdup2(&waking, sizeof waking)};
    g_array_append_val(queue->open_batch->entries, entry);
    queue->open_batch->size += sizeof entry + sizeof waking + 2 * observation_size(waking.wait);
}

void queue_tasks(Queue *queue, TaskLook *look)
{
    look->time_ns -= queue->origin_ns;
    queue->open_batch->size += task_look_size(look);
    g_array_append_vals(queue->open_batch->entries, (&(QueueEntry){.kind = ENTRY_TASKS, .tasks = look}), 1);
    queue_flush(queue);
}

void queue_progress(Queue *queue, EventType type, ProgressEvent progress)
{
    progress.time_ns -= queue->origin_ns;
    queue->progress_ns[0] = queue->progress_ns[1];
    queue->progress_ns[1] = progress.time_ns;
    add(queue, (QueueEntry){.event = {.type = type, .progress = progress}});
}

void queue_cpu(Queue *queue, CpuEvent cpu)
{
    cpu.time_ns -= queue->origin_ns;
    add(queue, (QueueEntry){.event = {.type = EVENT_CPU, .cpu = cpu}});
}

void queue_backlogs(Queue *queue, uint64_t now_ns)
{
    if (now_ns < queue->backlogs_due_ns)
        return;
    /* Uneven, like the ticks, so that a periodic program cannot hide. */
    uint64_t length_ns = (uint64_t)(BACKLOG_INTERVAL_NS * g_random_double_range(0.5, 1.5));
    queue->backlogs_due_ns = now_ns + length_ns;
    BacklogEvent span = {.time_ns = queue->backlogs_due_ns - queue->origin_ns, .length_ns = length_ns};
    g_array_append_vals(queue->open_batch->entries,
                        (&(QueueEntry){.kind = ENTRY_BACKLOGS, .event.backlog = span}), 1);
    queue_flush(queue);
}

void queue_note(Queue *queue, const char *topic, const char *format, ...)
{
    if (!g_hash_table_add(queue->note_topics, (gpointer)topic))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add(queue, (QueueEntry){.event = {.type = EVENT_NOTE, .note.text = keep_text(queue, text)}});
}

void queue_flush(Queue *queue)
{
    queue->held_rounds = 0;
    if (queue->open_batch->entries->len > 0) {
        queue->open_batch->size += BATCH_OVERHEAD;
        queue->backlog += queue->open_batch->size;
        g_async_queue_push(queue->batches, queue->open_batch);
        queue->open_batch = batch_new();
    }
}

bool queue_end_round(Queue *queue)
{
    /* A process that has just come may soon go, and its files with it, so patience grows slowly. */
    unsigned patience = MIN(queue->calm_rounds / MAX_HELD_ROUNDS, MAX_HELD_ROUNDS);
    queue->calm_rounds++;
    if (queue->held_rounds++ >= patience)
        queue_flush(queue);
    return !queue->sink_failed;
}

size_t queue_backlog(const Queue *queue)
{
    return queue->backlog;
}
