#include "sampler/naming/queue.h"

#include "sampler/naming/namer.h"

#include <sched.h>
#include <stdatomic.h>

enum {
    MAX_HELD_ROUNDS = 8,
    FULL_BATCH = 256,
};

typedef enum {
    ENTRY_EVENT, /* needs no naming */
    ENTRY_PROCESS,
    ENTRY_THREAD,
    ENTRY_THREAD_ENDED,
    ENTRY_SAMPLE,
} EntryKind;

typedef struct {
    EntryKind kind;
    Event event;
    pid_t pid;
    bool is_new;
    Observation *observation;
} Entry;

typedef struct {
    GArray *entries;
    GStringChunk *text;
    bool is_last;
} Batch;

struct Journal {
    uint64_t origin_ns;
    uint64_t progress_ns[2]; /* the last two, of which the earlier is the oldest that a sample may be */
    bool drops_samples;
    Batch *open_batch;
    unsigned held_rounds; /* of the open batch */
    unsigned calm_rounds; /* since the last entry that could not wait */
    GHashTable *note_topics;
    GAsyncQueue *batches;
    GThread *thread;
    atomic_bool sink_failed;

    /* Only the naming thread uses these. */
    Naming naming;
    Contributor *contributor; /* NULL if there is none, and after END */
    uint64_t forget_every_ns;
    uint64_t forgot_ns;
};

static void entry_clear(gpointer entry)
{
    observation_free(((Entry *)entry)->observation);
}

static Batch *batch_new(void)
{
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){.entries = g_array_new(FALSE, FALSE, sizeof(Entry)), .text = g_string_chunk_new(256)};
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
static void forget_if_due(Journal *journal, const Event *event)
{
    if (event->type != EVENT_PROGRESS || !journal->forget_every_ns ||
        event->progress.time_ns - journal->forgot_ns < journal->forget_every_ns)
        return;
    journal->forgot_ns = event->progress.time_ns;
    namer_forget(journal->naming.namer);
    if (journal->contributor)
        journal->contributor->forget(journal->contributor);
}

static void take_contribution(Journal *journal)
{
    if (journal->contributor)
        journal->contributor->contribute(journal->contributor, &journal->naming);
}

static void deliver_event(Journal *journal, const Event *event)
{
    if (event->type == EVENT_PROGRESS || event->type == EVENT_END)
        take_contribution(journal);
    if (event->type == EVENT_END)
        journal->contributor = NULL;
    catalog_send(journal->naming.catalog, event);
    forget_if_due(journal, event);
}

static void deliver(Journal *journal, const Entry *entry)
{
    switch (entry->kind) {
    case ENTRY_EVENT:
        deliver_event(journal, &entry->event);
        break;
    case ENTRY_PROCESS:
        cast_process(journal->naming.cast, entry->event.process, entry->is_new);
        break;
    case ENTRY_THREAD:
        cast_thread(journal->naming.cast, entry->pid, entry->event.thread, entry->is_new);
        break;
    case ENTRY_THREAD_ENDED:
        cast_thread_ended(journal->naming.cast, entry->pid);
        break;
    case ENTRY_SAMPLE:
        namer_send_sample(journal->naming.namer, entry->observation);
        break;
    }
}

static gpointer deliver_batches(gpointer data)
{
    Journal *journal = data;
    /* A batch thread does not push the target off its CPU when it wakes. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    for (bool done = false; !done;) {
        Batch *batch = g_async_queue_pop(journal->batches);
        for (guint i = 0; i < batch->entries->len; i++)
            deliver(journal, &g_array_index(batch->entries, Entry, i));
        take_contribution(journal);
        journal->sink_failed = catalog_sink_failed(journal->naming.catalog);
        done = batch->is_last;
        batch_free(batch);
    }
    return NULL;
}

Journal *journal_new(EventSink *sink, CauseFinder *finder, NamingOptions options)
{
    Journal *journal = g_new0(Journal, 1);
    journal->open_batch = batch_new();
    journal->note_topics = g_hash_table_new(g_str_hash, g_str_equal);
    journal->batches = g_async_queue_new();
    journal->naming.catalog = catalog_new(sink);
    journal->naming.cast = cast_new(journal->naming.catalog);
    journal->naming.namer = namer_new(journal->naming.catalog, journal->naming.cast, finder, options);
    journal->forget_every_ns = options.forget_every_ns;
    journal->thread = g_thread_new("naming", deliver_batches, journal);
    return journal;
}

void journal_add_contributor(Journal *journal, Contributor *contributor)
{
    journal->contributor = contributor;
}

void journal_free(Journal *journal)
{
    g_array_set_size(journal->open_batch->entries, 0);
    journal->open_batch->is_last = true;
    g_async_queue_push(journal->batches, journal->open_batch);
    g_thread_join(journal->thread);

    namer_free(journal->naming.namer);
    cast_free(journal->naming.cast);
    catalog_free(journal->naming.catalog);
    g_async_queue_unref(journal->batches);
    g_hash_table_unref(journal->note_topics);
    g_free(journal);
}

static void add(Journal *journal, Entry entry)
{
    /* Only a wait's peer or holder has to be looked for while it lasts. */
    const Cause *cause = entry.observation ? &entry.observation->cause : NULL;
    if (!cause || cause->detail || cause->holder_pid)
        journal->calm_rounds = 0;
    g_array_append_val(journal->open_batch->entries, entry);
}

static const char *keep_text(Journal *journal, const char *text)
{
    return g_string_chunk_insert_len(journal->open_batch->text, text,
                                     (gssize)strnlen(text, EVENT_MAX_TEXT - 1));
}

void journal_start(Journal *journal, StartEvent start, uint64_t origin_ns)
{
    journal->origin_ns = origin_ns;
    start.architecture = keep_text(journal, start.architecture);
    start.kernel_release = keep_text(journal, start.kernel_release);
    start.target = keep_text(journal, start.target);
    Entry entry = {.event = {.type = EVENT_START, .start = start}};
    g_array_prepend_val(journal->open_batch->entries, entry);
}

void journal_process(Journal *journal, ProcessEvent process, bool is_new)
{
    process.name = keep_text(journal, process.name);
    process.title = keep_text(journal, process.title);
    process.user = keep_text(journal, process.user ?: "");
    add(journal, (Entry){.kind = ENTRY_PROCESS, .event.process = process, .is_new = is_new});
}

void journal_thread(Journal *journal, pid_t pid, ThreadEvent thread, bool is_new)
{
    thread.name = keep_text(journal, thread.name);
    add(journal, (Entry){.kind = ENTRY_THREAD, .event.thread = thread, .pid = pid, .is_new = is_new});
}

void journal_thread_ended(Journal *journal, pid_t tid)
{
    add(journal, (Entry){.kind = ENTRY_THREAD_ENDED, .pid = tid});
}

void journal_drop_samples(Journal *journal, bool drops)
{
    journal->drops_samples = drops;
}

void journal_sample(Journal *journal, Observation *observation)
{
    if (journal->drops_samples) {
        observation_free(observation);
        return;
    }
    uint64_t *time_ns = &observation->sample.time_ns;
    *time_ns = MAX(*time_ns - journal->origin_ns, journal->progress_ns[0]);
    add(journal, (Entry){.kind = ENTRY_SAMPLE, .observation = observation});
    /* So that debug info is loaded during a long first tick, and not after it. */
    if (journal->open_batch->entries->len >= FULL_BATCH)
        journal_flush(journal);
}

void journal_progress(Journal *journal, EventType type, ProgressEvent progress)
{
    progress.time_ns -= journal->origin_ns;
    journal->progress_ns[0] = journal->progress_ns[1];
    journal->progress_ns[1] = progress.time_ns;
    add(journal, (Entry){.event = {.type = type, .progress = progress}});
}

void journal_cpu(Journal *journal, CpuEvent cpu)
{
    cpu.time_ns -= journal->origin_ns;
    add(journal, (Entry){.event = {.type = EVENT_CPU, .cpu = cpu}});
}

void journal_note(Journal *journal, const char *topic, const char *format, ...)
{
    if (!g_hash_table_add(journal->note_topics, (gpointer)topic))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add(journal, (Entry){.event = {.type = EVENT_NOTE, .note.text = keep_text(journal, text)}});
}

void journal_flush(Journal *journal)
{
    journal->held_rounds = 0;
    if (journal->open_batch->entries->len > 0) {
        g_async_queue_push(journal->batches, journal->open_batch);
        journal->open_batch = batch_new();
    }
}

bool journal_end_round(Journal *journal)
{
    /* A process that has just come may soon go, and its files with it, so patience grows slowly. */
    unsigned patience = MIN(journal->calm_rounds / MAX_HELD_ROUNDS, MAX_HELD_ROUNDS);
    journal->calm_rounds++;
    if (journal->held_rounds++ >= patience)
        journal_flush(journal);
    return !journal->sink_failed;
}
