/* The resources that have a label of their own, over all the profiles that one watch pushes. There are few,
 * as a server pays for each value. */
#pragma once

#include "analysis/query/query.h"

enum {
    RESOURCE_LABELS_MOST = 200
};

typedef struct ResourceLabels ResourceLabels;

ResourceLabels *resource_labels_new(void);
void resource_labels_free(ResourceLabels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResourceLabels, resource_labels_free)

/* Adds the query's heaviest, while there is room. */
void resource_labels_admit(ResourceLabels *labels, const Query *query);

/* The wait's resource, which may be empty, or "other". */
const char *resource_labels_find(const ResourceLabels *labels, const Wait *wait);
