/* Keeps wallprof's CPU time within --max-cpu. Over it, a round, in which every thread has one turn, is spread
 * over several ticks. Once a tick has only a few samples left, the ticks are spread out instead. Neither
 * depends on what a thread is doing, so it is sampled just as at a lower rate. This only does arithmetic. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* wallprof's own clocks at one moment. */
typedef struct {
    uint64_t time_ns;
    uint64_t process_cpu_ns;
    uint64_t tick_cpu_ns; /* of the thread that ticks */
} OwnTimes;

typedef struct {
    uint64_t ticks;
    uint64_t samples;       /* in a thread's turn */
    uint64_t extra_samples; /* out of turn */
} PaceWork;

typedef struct {
    double max_cpu;        /* of one CPU; 0 for no limit */
    uint64_t free_samples; /* that may yet be taken before the limit applies */
    uint64_t asked_interval_ns;
    uint64_t longest_interval_ns; /* that the limit may lead to; its owner may lower it */

    uint64_t interval_ns; /* from tick to tick */
    double part;          /* of a round, that a tick covers: up to 1 */
    double from, to;      /* the rounds before and after the current tick */
    double visits;        /* that the turns so far have given a thread, on average */

    double balance_ns; /* CPU time saved up, or owed */
    OwnTimes reviewed;
    PaceWork work; /* since then */
} TickPace;

/* `now` may have CPU times of 0, to charge for all that came before. */
TickPace pace_start(double max_cpu, uint64_t free_samples, uint64_t interval_ns, OwnTimes now);

void pace_begin_tick(TickPace *pace);

/* Whether the current tick leaves threads out. */
static inline bool pace_is_partial(const TickPace *pace)
{
    return pace->part < 1;
}

/* Whether the thread's turn, which is at a random place in each round, falls in the current tick. */
bool pace_has_turn(const TickPace *pace, pid_t tid);

void pace_note_sample(TickPace *pace, bool in_turn);

/* True if it is time for a review, which chooses a new `part` and `interval_ns`. */
bool pace_end_tick(TickPace *pace, uint64_t now_ns, uint64_t tick_cpu_ns);
void pace_review(TickPace *pace, OwnTimes now);

/* A pause neither earns CPU time nor spends it, since it says nothing about what a tick costs. */
void pace_skip_pause(TickPace *pace, OwnTimes began, OwnTimes ended);

/* How many times less often than was asked a thread has its turn. */
static inline double pace_slowdown(const TickPace *pace)
{
    return (double)pace->interval_ns / (double)pace->asked_interval_ns / pace->part;
}

/* Whether the limit now costs so many turns that the user should be told. */
bool pace_is_slowed(const TickPace *pace);

/* Every tick from here on visits all threads. */
void pace_lift(TickPace *pace);
