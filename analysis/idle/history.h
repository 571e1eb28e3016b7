/* What the whole recording says about the threads that wait in one place. */
#pragma once

#include "analysis/model/profile.h"

typedef struct {
    uint64_t waited_ns;    /* in that place */
    uint64_t elsewhere_ns; /* the rest of their time */
    uint64_t samples;      /* in that place: one more each time that a thread woke and came back */
    guint threads;
} Habit;

/* Works a process out when first asked. The profile must get no events while a history lives. */
typedef struct History History;

History *history_new(const Profile *profile);
void history_free(History *history);

/* Empty unless that is where the thread waits longest. */
Habit history_of_thread(History *history, const Thread *thread, const Stack *stack);

Habit history_of_process(History *history, const Process *process, const Stack *stack);

/* Whether any of its children is profiled. */
bool history_has_children(const History *history, const Process *process);
