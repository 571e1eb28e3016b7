/* The wake-ups that were seen, by the thread and the stack of the wait that they ended. */
#pragma once

#include "analysis/model/profile.h"

/* As WakeupEvent. */
typedef struct {
    WakerSource source;
    const Thread *waker; /* NULL for an interrupt, or a thread outside the recorder's view */
    const Stack *stack;
    uint64_t time_ns;
    uint64_t waited_ns;
} Wakeup;

/* Those of one thread in one place. */
typedef struct {
    const Thread *thread;
    const Stack *stack;
    GArray *list;        /* of Wakeup, oldest first */
    GPtrArray *wakers;   /* of Thread: the first few that woke it */
    uint64_t weight_ns;  /* of all */
    uint64_t threads_ns; /* of those that have a `waker` */
} PlaceWakeups;

GHashTable *wakeups_table_new(void);
void wakeups_add(Profile *profile, const Thread *thread, const Stack *stack, Wakeup wakeup);

/* NULL if none was seen. */
const PlaceWakeups *wakeups_at(const Profile *profile, const Thread *thread, const Stack *stack);

/* The end of the wait that was under way at that instant, or NULL if that was not seen. */
const Wakeup *wakeups_ending(const PlaceWakeups *place, uint64_t time_ns);

/* The waiting that it stands for. A tick finds a short wait as often as its length deserves. */
uint64_t wakeup_weight_ns(const Profile *profile, const Wakeup *wakeup);
