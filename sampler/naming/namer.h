/* Turns observations into events. Everything slow happens here: debug info, searches for holders, the sink.
 */
#pragma once

#include "sampler/naming/observation.h"
#include "sampler/naming/task_look.h"
#include "sampler/naming/thread_ids.h"
#include "sampler/naming/waking.h"
#include "unwind/symbols/name_server.h"

typedef struct Namer Namer;

typedef struct {
    bool use_debuginfod;
    NameServer *name_server; /* or NULL */
    bool finds_loops;
    uint64_t segment_ns;
} NamingOptions;

Namer *namer_new(Interner *interner, ThreadIds *thread_ids, CauseFinder *finder, NamingOptions options);
void namer_free(Namer *namer);

/* Sets only the two stacks of the observation's sample. */
void namer_name_stacks(Namer *namer, Observation *observation);

void namer_send_sample(Namer *namer, Observation *observation);
void namer_send_wakeup(Namer *namer, const Waking *waking);
void namer_send_tasks(Namer *namer, TaskLook *look);

/* Drops every id that it holds, at the end of a segment. */
void namer_forget(Namer *namer);

/* Takes a module that its cache has evicted, and frees it with all its names. */
void namer_free_module(Namer *namer, CodeModule *module);

/* As intern_age. */
void namer_age(Namer *namer);
