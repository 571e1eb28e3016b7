/* What the whole recording says about the threads that wait in one place. */
#pragma once

#include "analysis/model/profile.h"

enum {
    PARKED_SAMPLES = 4 /* of a thread that stays put: starting and ending wake it too */
};

typedef struct {
    uint64_t waited_ns;    /* in that place */
    uint64_t elsewhere_ns; /* the rest of their time */
    uint64_t samples;      /* in that place: one more each time that a thread woke and came back */
    guint threads;
} Habit;

static inline uint64_t habit_mean_wait_ns(Habit habit)
{
    return habit.waited_ns / MAX(habit.samples, 1);
}

typedef struct {
    const Thread *thread;
    const Stack *stack;
    const Wait *wait; /* one of those seen there, with a resource if any had one */
    Habit habit;
} WaitPlace;

typedef struct {
    GArray *places;      /* of WaitPlace: each that has a noticeable part of its thread's time */
    uint64_t running_ns; /* the time of its threads outside any wait */
    uint64_t life_ns;    /* of its longest-lived thread */
} ProcessHistory;

/* Works a process out when first asked. The profile must get no events while a history lives. */
typedef struct History History;

History *history_new(const Profile *profile);
void history_free(History *history);

/* Empty unless that is where the thread waits longest. */
Habit history_of_thread(History *history, const Thread *thread, const Stack *stack);

Habit history_of_process(History *history, const Process *process, const Stack *stack);

const ProcessHistory *history_study(History *history, const Process *process);

/* A thread's time by the sort of wait, wherever that was. */
typedef struct {
    uint64_t wall_ns;
    uint64_t dozing_ns; /* in sleeps and polls; 0 if it ever waits for a client */
    uint64_t condition_ns;
} TimeByWait;

TimeByWait history_time_by_wait(History *history, const Thread *thread);

/* Whether it accepts clients, or reads from them. */
bool wait_is_for_clients(const Wait *wait);

/* A sleep or a poll. */
bool wait_is_doze(const Wait *wait);

bool history_waits_for_clients(History *history, const Process *process);

/* Whether that is most of the process's life. What comes and goes has a job. */
bool history_is_lifelong(History *history, const Process *process, uint64_t ns);

/* Its profiled children, as Processes; NULL if there are none. */
const GPtrArray *history_children(const History *history, const Process *process);
