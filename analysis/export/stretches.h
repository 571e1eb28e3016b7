/* Cuts a thread's timeline into what a viewer draws as one box. A long wait is a stretch of its own. Short
 * ones fall between ticks and cannot each be placed, so a run of them is one stretch that knows their number.
 */
#pragma once

#include "analysis/render/words.h"

typedef struct {
    const Row *row; /* the first; the others differ at most in what the same wait was seen to be for */
    Range range;    /* empty for time that no sample carries */
    Times times;
    WaitCount waits;
    uint64_t seen_waits; /* those that a tick fell in, and that begin here */
    bool is_one_wait;    /* for certain */
    bool has_several_holders;
} Stretch;

typedef void StretchVisitor(const Stretch *stretch, void *context);

/* Oldest first. Their times add up to the thread's. */
void stretches_walk(const Query *query, const ThreadTotal *thread, StretchVisitor *visit, void *context);

/* Takes in a later stretch, and any time between them. */
void stretch_join(Stretch *stretch, const Stretch *later);

/* How many waits it stands for; 0 if that cannot be told, or if it is no wait. */
uint64_t stretch_wait_count(const Stretch *stretch);

/* Whether it may stand for more than one wait. */
bool stretch_has_many_waits(const Stretch *stretch);

/* "1 wait", "200 waits", "about 200 waits" or "12 or more waits". */
ShortText stretch_waits_text(const Stretch *stretch);
