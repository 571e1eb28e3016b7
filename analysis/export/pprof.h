/* pprof for a server, which keeps a series for each combination of labels that it gets. */
#pragma once

#include "analysis/query/query.h"

/* The label for a wait's resource; empty for none. */
typedef const char *ResourceLabeller(const Wait *wait, void *context);

/* Gzipped. A sample's only labels are its state and, in a wait, its kind, its resource and whether it is
 * idle. */
GString *pprof_for_server(const Query *query, ResourceLabeller *label_resource, void *context);
