/* The tick's one way out. Entries are queued in order for a thread that names them and feeds the sink, so the
 * tick never waits for debug info or a disk. Text is copied. */
#pragma once

#include "sampler/naming/namer.h"

typedef struct Journal Journal;

Journal *journal_new(EventSink *sink, CauseFinder *finder, NamingOptions options);

/* What turns observations into events. Only for the naming thread. */
typedef struct {
    Catalog *catalog;
    Cast *cast;
    Namer *namer;
} Naming;

/* A source of events beside the tick. Embed it as a struct's first member. It is called on the naming thread:
 * after START, before every PROGRESS and END, and often in between. */
typedef struct Contributor Contributor;
struct Contributor {
    void (*contribute)(Contributor *contributor, const Naming *naming);
    void (*forget)(Contributor *contributor); /* every id that it has is void */
};

/* At most one, before the first flush. */
void journal_add_contributor(Journal *journal, Contributor *contributor);

/* Waits until all that was flushed has reached the sink. */
void journal_free(Journal *journal);

/* Goes before the entries made so far, which may be neither flushed nor timed. Later times are given as the
 * clock's, and stored as since `origin_ns`. */
void journal_start(Journal *journal, StartEvent start, uint64_t origin_ns);

void journal_process(Journal *journal, ProcessEvent process, bool is_new);
void journal_thread(Journal *journal, pid_t pid, ThreadEvent thread, bool is_new);
void journal_thread_ended(Journal *journal, pid_t tid);

/* Takes the observation. */
void journal_sample(Journal *journal, Observation *observation);
void journal_drop_samples(Journal *journal, bool drops);

/* `type` is EVENT_PROGRESS or EVENT_END. */
void journal_progress(Journal *journal, EventType type, ProgressEvent progress);

void journal_cpu(Journal *journal, CpuEvent cpu);

/* Only the first note on each `topic` is kept. The topic must outlive the journal. */
void journal_note(Journal *journal, const char *topic, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Hands over the entries made so far. */
void journal_flush(Journal *journal);

/* Flushes, unless all entries can wait a few ticks: waking the other thread costs more than naming one
 * sample. False once the sink has failed. */
bool journal_end_round(Journal *journal);
