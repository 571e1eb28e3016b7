/* Finds the processes that have a pipe, socket or file open. The kernel keeps no such list, so this one is
 * made by reading every process's descriptors: within a budget, a part at a time, and checked on every use.
 */
#pragma once

#include "proc/descriptor.h"
#include "proc/process.h"

typedef struct Owners Owners;
Owners *owners_new(void);
void owners_free(Owners *owners);

typedef struct {
    const Descriptor *descriptor;
    bool (*accept)(Opening opening, const void *context); /* optional */
    const void *context;
} OwnerQuery;

/* An array of Opening. NULL if the budget has run out; asking again later carries the search on. */
GArray *owners_find(Owners *owners, const OwnerQuery *query);

/* The one process that has a socket open, among those that were found before or are in `likely`; else 0. */
pid_t owners_find_quickly(Owners *owners, const Descriptor *socket, const PidList *likely);

/* The processes of `openings`, without those that only wait for a child which is another of them. */
PidList *owners_at_work(const GArray *openings);
