/* The tick's one way out. Entries are queued in order for a thread that names them and feeds the sink, so the
 * tick never waits for debug info or a disk. Text is copied. */
#pragma once

#include "sampler/naming/namer.h"

typedef struct Queue Queue;

Queue *queue_new(EventSink *sink, CauseFinder *finder, NamingOptions options);

/* What turns observations into events. Only for the naming thread. */
typedef struct {
    Interner *interner;
    ThreadIds *thread_ids;
    Namer *namer;
} Naming;

/* A source of events beside the tick. Embed it as a struct's first member. It is called on the naming thread:
 * after START, before every PROGRESS and END, and often in between. */
typedef struct Contributor Contributor;
struct Contributor {
    void (*contribute)(Contributor *contributor, const Naming *naming);
    void (*forget)(Contributor *contributor); /* a segment has ended, and every id with it */
};

/* At most one, before the first flush. */
void queue_add_contributor(Queue *queue, Contributor *contributor);

/* Waits until all that was flushed has reached the sink. */
void queue_free(Queue *queue);

/* Goes before the entries made so far, which may be neither flushed nor timed. Later times are given as the
 * clock's, and stored as since `origin_ns`. */
void queue_start(Queue *queue, StartEvent start, uint64_t origin_ns);

void queue_process(Queue *queue, ProcessEvent process, bool is_new);
void queue_thread(Queue *queue, pid_t pid, ThreadEvent thread, bool is_new);
void queue_thread_ended(Queue *queue, pid_t tid);
void queue_process_ended(Queue *queue, pid_t pid);

/* Takes what module_cache_evict gave. */
void queue_evicted_module(Queue *queue, CodeModule *module);

/* Takes the observation. */
void queue_sample(Queue *queue, Observation *observation);
void queue_drop_samples(Queue *queue, bool drops);

/* Takes what it points to. */
void queue_wakeup(Queue *queue, Waking waking);

/* Takes the look, and flushes, since its sockets may soon close. */
void queue_tasks(Queue *queue, TaskLook *look);

/* `type` is EVENT_PROGRESS or EVENT_END. */
void queue_progress(Queue *queue, EventType type, ProgressEvent progress);

/* At the next PROGRESS that is delivered. */
void queue_cut_segment(Queue *queue);

void queue_cpu(Queue *queue, CpuEvent cpu);

/* For every tick. A few times a second, it has the sockets of all processes looked at. */
void queue_backlogs(Queue *queue, uint64_t now_ns);

/* Only the first note on each `topic` is kept. The topic must outlive the queue. */
void queue_note(Queue *queue, const char *topic, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Hands over the entries made so far. */
void queue_flush(Queue *queue);

/* Flushes, unless all entries can wait a few ticks: waking the other thread costs more than naming one
 * sample. False once the sink has failed. */
bool queue_end_round(Queue *queue);

/* Roughly how many bytes wait for the naming thread. The queue refuses nothing, so the tick has to watch
 * this. */
size_t queue_backlog(const Queue *queue);
