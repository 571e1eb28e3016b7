/* Tells what a thread that was born during the attach has inherited. The kernel has no way to ask, so a
 * marker is opened before each event group and another after it. A thread shows the markers that it holds
 * when it runs. */
#pragma once

#include "sampler/probes/event_group.h"

typedef struct Births Births;

/* NULL and errno on failure. */
Births *births_new(const GroupSetup *setup);
void births_free(Births *births);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Births, births_free)

/* event_group_open, between two markers. */
bool births_open_group(Births *births, EventGroup *group, pid_t tid);

/* Call it often. False, from then on, if the markers of some thread may have been lost. */
bool births_listen(Births *births);

typedef struct {
    EventGroup *group; /* the open one that it has inherited from, or NULL */
    bool is_whole;     /* else it may have only some of that event group's events */
} Heritage;

/* Final once it is whole, or if the thread had run before the last births_listen. */
Heritage births_heritage(const Births *births, pid_t tid);
