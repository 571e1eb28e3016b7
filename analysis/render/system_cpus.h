/* The CPUs' time in a recording of the whole system. Each adds nothing if there is none. */
#pragma once

#include "analysis/query/query.h"
#include "analysis/render/json.h"
#include "analysis/render/page.h"

/* ", 8 CPUs 97% idle" */
void cpus_append_idleness(GString *text, const Query *query);

/* A table of at most five lines, however many CPUs there are. */
void cpus_print(Page *page, const Query *query);

/* "cpus". */
void json_set_cpus(json_object *object, const Query *query);
