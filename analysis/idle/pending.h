/* The work that lay waiting on each process's sockets, over the whole recording. */
#pragma once

#include "analysis/model/profile.h"

#include <math.h>

/* A request is stale when it has had no answer for this long. */
#define STALE_NS (500 * 1000 * 1000ULL)

/* From here on, a client notices. */
#define SLOW_REQUEST_NS (STALE_NS / 5)

/* The counts are means. Each is 0 unless there were some for most of the time. */
typedef struct {
    double queued;       /* connections not accepted, and requests not read */
    double unanswered;   /* requests that were read */
    double stale;        /* the same, if the oldest of them was often stale */
    uint64_t longest_ns; /* the age of the oldest request that was seen unanswered */
    bool is_clear;       /* its sockets were watched, and seldom had anything pending */
} PendingWork;

/* An array by ProcessId, for g_free. */
PendingWork *pending_work_of(const Profile *profile);

/* A thread or a task holds one request. This is how far their number is from that of the requests: 0 if they
 * are equal, and M_LN2 if either is twice the other. */
static inline double pending_misfit(double holders, double requests)
{
    return fabs(log(holders / requests));
}

/* Below this misfit, the two numbers count as the same. */
#define CLOSE_MISFIT (M_LN2 / 2)
