/* The totals of the events that a recording counted, and how far they can be trusted. */
#pragma once

#include "analysis/query/query.h"
#include "analysis/render/json.h"
#include "analysis/render/page.h"

/* For the summary of the time. Nothing if no event was counted. */
void event_totals_print(Page *page, const Query *query);

/* In place of the heading, for a query of an event. */
void event_heading_print(Page *page, const Query *query);

/* "events" and "instructions_per_cycle", as far as there are any. */
void json_set_event_totals(json_object *document, const Query *query);
