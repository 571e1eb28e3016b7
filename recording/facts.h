/* Events that point at one another in place of using ids, so that each lives only as long as something needs
 * it. Equal definitions are one fact, however often and under whichever ids they were sent. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct Fact Fact;
struct Fact {
    Event event; /* its ids are 0 */
    guint users;
    bool is_shared; /* with all that equal it; not so a sample, or a profiled process or thread */
    guint part_count;
    Fact *parts[]; /* for each field that holds an id, in the order of fields.h; NULL for none */
};

typedef struct Facts Facts;

Facts *facts_new(void);

/* All that facts_hold gave must have been released. */
void facts_free(Facts *facts);

/* For an event that defines an id, or renames a process or a thread. */
void facts_define(Facts *facts, const Event *event);

/* For any other event. */
Fact *facts_hold(Facts *facts, const Event *event);
void facts_release(Facts *facts, Fact *fact);

/* As EventSink.forget. */
void facts_forget(Facts *facts, const ThreadId *living, uint32_t count);

/* Turns facts back into events, with new ids from 1. */
typedef struct Retelling Retelling;

Retelling *retelling_new(EventSink *sink);
void retelling_free(Retelling *retelling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Retelling, retelling_free)

/* Sends the definition, after all that it needs, unless that has been done. */
void retelling_define(Retelling *retelling, const Fact *fact);

/* The fact's event with its new ids, all of which have been defined. */
Event retelling_event(Retelling *retelling, const Fact *fact);
