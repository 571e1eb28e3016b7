/* Holders and deadlocks, as text and as JSON. */
#pragma once

#include "analysis/blame/deadlocks.h"
#include "analysis/blame/holders.h"
#include "analysis/render/json.h"
#include "analysis/render/page.h"

/* The same, with "and 3 more" if `resource` is the chief one of several. */
char *wait_text_of_several(const Page *page, const Wait *wait, const char *resource, guint resources,
                           int columns);

typedef struct {
    int indent;
    uint64_t wait_ns; /* what the shares are of; 0 to show none */
    bool brief;       /* only the two ends of the chain */
} HoldingStyle;

/* The remark on the wait, if it has one, and its holders, unless `holding` is NULL. */
void holding_print(Page *page, const Wait *wait, const Holding *holding, HoldingStyle style);

/* The parts of those lines, from which page/holders.js makes them too. */
const char *holder_relation(const Wait *wait); /* "held by" */
char *holder_process_text(const Page *page, const Process *process);

/* "running", or "in fsync /path" with the resource left out if there is no room for it. */
void holder_append_doing(GString *text, const Page *page, const Holding *link);

/* NULL, which is JSON's null, if `holding` is. It ends before any waker. */
json_object *holding_json(const Holding *holding, bool with_times, JsonFrames *frames);

void deadlock_print(Page *page, const Query *query, const Deadlock *deadlock, guint max_members);

/* Each deadlock after a blank line. Past `max_members` threads, the rest are only counted. */
void deadlocks_print(Page *page, const Query *query, guint max_members);
json_object *deadlocks_json(const Query *query);
