/* The longest episodes of a query, each beside what is usual in its place. docs/time.md has the rules. */
#pragma once

#include "analysis/blame/holders.h"
#include "analysis/query/episodes.h"
#include "base/clock.h"

typedef enum {
    USUAL_UNKNOWN, /* too few were seen */
    USUAL_OF_PLACE,
    USUAL_OF_LOOP, /* of all that its event loop does between polls */
} UsualSource;

typedef struct {
    Episode episode;
    UsualSource usual_source;
    uint64_t usual_ns;   /* the median */
    bool usual_is_bound; /* the median is no more than that */
    uint64_t seen;       /* how many episodes it was compared with, itself included */
    bool is_unusual;
} Stall;

typedef struct {
    GArray *list;   /* of Stall, longest first; the unusual ones are the last to be left out */
    uint64_t total; /* with those that were left out */
} Stalls;

/* An episode counts, in its whole length, if it reaches into the query's range. What is usual comes from
 * all that episodes_walk visits. */
Stalls stalls_of(const Query *query);

#define STALL_LEAST_UNFINISHED_NS (3 * NS_PER_S)

/* Those that are worth an alarm: longer than the limit, in the way of work, and in a place where that length
 * is not the usual. An event loop that still computes at the end counts too, after STALL_LEAST_UNFINISHED_NS.
 */
Stalls stalls_past(const Query *query, uint64_t limit_ns);

void stalls_clear(Stalls *stalls);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stalls, stalls_clear)

/* Its thread, stack and wait. */
Row stall_row(const Stall *stall);

/* Whether nearly all of it went on waiting for a CPU. */
bool stall_lacks_cpu(const Stall *stall);
