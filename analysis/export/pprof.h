/* pprof for a server, which keeps a series for each combination of labels that it gets. */
#pragma once

#include "analysis/export/resource_labels.h"

/* Gzipped. A sample's only labels are its state and, in a wait, its kind, its resource and whether it is
 * idle. */
GString *pprof_for_server(const Query *query, ResourceLabels *resources);
