/* Tells what a thread that was born during the attach has inherited. The kernel has no way to ask, so a
 * marker is opened before each thread's events and another after them. A marker is an inherited dummy event
 * that writes PERF_RECORD_SWITCH, so a thread shows those that it holds when it runs. */
#pragma once

#include "sampler/perf/scope.h"

typedef struct Births Births;

/* NULL and errno on failure. */
Births *births_new(const PerfScope *scope);
void births_free(Births *births);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Births, births_free)

typedef struct {
    GArray *events; /* the open ones that it has inherited from, or NULL */
    bool is_whole;  /* else it may have only some of them */
} Heritage;

/* Opens a marker on the thread, which proves `heritage` of all that inherit it. False and errno on failure.
 */
bool births_mark(Births *births, pid_t tid, Heritage heritage);

/* Call it often. False, from then on, if the markers of some thread may have been lost. */
bool births_listen(Births *births);

/* Final once it is whole, or if the thread had run before the last births_listen. */
Heritage births_heritage(const Births *births, pid_t tid);
