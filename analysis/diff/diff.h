/* What grew and what shrank from one recording to another. docs/exports.md has the rules in words. */
#pragma once

#include "analysis/diff/stable_names.h"
#include "analysis/model/registry.h"
#include "analysis/query/query.h"

typedef enum {
    BEFORE,
    AFTER,
    SIDE_COUNT,
} Side;

typedef enum {
    MEASURE_TOTAL, /* seconds, for two runs of the same work */
    MEASURE_RATE,  /* seconds per second recorded, for two windows on work that goes on */
    MEASURE_COUNT,
} Measure;

/* In the order in which changes are listed. */
typedef enum {
    VERDICT_GREW,
    VERDICT_KNOCK_ON, /* it grew, but by waiting for threads whose own time grew */
    VERDICT_SHRANK,
    VERDICT_UNCERTAIN, /* sampling error or the wait for a CPU could explain it */
    VERDICT_COUNT,
} DiffVerdict;

/* What one recording has of a Change. */
typedef struct {
    Times times;
    Times threads; /* all the compared time of the threads that have some of this */
    WaitCount waits;
    uint64_t visits;       /* how often a thread was seen to arrive here */
    uint64_t joint_visits; /* the sum of the squares of each tick's arrivals; 0 if that was not counted */
    double variance;       /* of an event's count: the sum of the squares of its samples' weights */
    uint64_t dependent_ns; /* spent waiting for another thread or process */
} Presence;

/* A function's computing, or one kind of wait in it. Time in the C library or a runtime counts as that of the
 * program's function that called it. */
typedef struct {
    struct {
        const char *function; /* a stable name */
        const char *kind;     /* of the wait, "idle" or the event; NULL for computing */
        const char *syscall;
    } key;
    Presence sides[SIDE_COUNT];
    const Row *example;  /* the longest row on the path of calls that changed the most */
    bool awaits_helpers; /* a thread did little but wait here for its own threads or children */
    bool is_drastic;     /* one side has several times as much as the other, or all of it */
    double threads;      /* how many of those that come here are at work at once; at least 1 */

    /* In BEFORE's time: a rate is multiplied by its duration. */
    double change_ns;
    double firm_ns;   /* the part of the change that does not come from waiting for a CPU */
    double margin_ns; /* what sampling error could explain */
    double
        whole_ns; /* what a limit is a share of: BEFORE's duration for each of `threads`, or all its events */
    DiffVerdict verdict;
    bool is_recut; /* its time is the same, but is cut into far more or far fewer waits */
} Change;

typedef struct {
    const Query *queries[SIDE_COUNT];
    Measure measure;
    uint64_t duration_ns[SIDE_COUNT]; /* less pauses */
    Change total;                     /* of the changes, but for threads that only wait for their helpers */
    GPtrArray *changes;               /* by verdict, then largest first; idle ones only with IDLE_SHOW */
    StableNames *names;
    Registry *places;   /* owns the changes */
    GHashTable *by_row; /* gives each Row that is compared its Change */
} Diff;

/* MEASURE_TOTAL if both hold a command from its start to its end. */
Measure diff_natural_measure(const Query *before, const Query *after);

/* The queries must have the same filter and ranges that are not empty, and must outlive the diff. */
Diff *diff_new(const Query *before, const Query *after, Measure measure);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* The name of the event that is compared, or NULL for time. */
static inline const char *diff_event(const Diff *diff)
{
    return diff->queries[BEFORE]->filter->event;
}

/* What makes the side's time comparable with BEFORE's. */
double diff_scale(const Diff *diff, Side side);

/* The mean time between the side's ticks. */
double diff_tick_ns(const Diff *diff, Side side);

/* Whether a row of either query is part of `total`. */
bool diff_counts_row(const Diff *diff, const Row *row);

/* The first change that has surely grown by more than `percent`, else the total if that has, else NULL. */
const Change *diff_first_above(const Diff *diff, double percent);

bool change_is_above(const Change *change, double percent);

/* The side's number of waits, made comparable as its time is. Negative if it cannot be told. */
double change_wait_count(const Diff *diff, const Change *change, Side side);

/* Of the whole, as --fail-above counts. */
static inline double change_percent(const Change *change, double ns)
{
    return 100 * ns / change->whole_ns;
}

/* Of what the change itself had before: 400 from 1.2 s to 6.0 s. Not finite if that was nothing. */
double change_relative_percent(const Change *change);

/* "total" and "rate". */
extern const char *const measure_names[MEASURE_COUNT];
