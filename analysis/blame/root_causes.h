/* Charges each wait to the end of its chain. docs/time.md has the rules. */
#pragma once

#include "analysis/model/registry.h"
#include "analysis/tables/groups.h"

typedef struct {
    const Group *group; /* one wait, or all that a program computes; its times are those charged to it */
    Group *hot_spot;    /* where a program computes most; NULL for a wait */
    uint64_t own_ns;    /* that its own threads spent there */
    GPtrArray *hot_spots;
} RootCause;

typedef struct {
    bool of_elapsed;   /* the causes share out a command's elapsed time; else the threads' active time */
    uint64_t whole_ns; /* their sum */
    GArray *causes;    /* of RootCause, longest first */
    GPtrArray *groups;
    Registry *rows;
    Arena storage;
} RootCauses;

RootCauses *root_causes_of(const Query *query);
void root_causes_free(RootCauses *causes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RootCauses, root_causes_free)

/* The row that best says who and where. */
static inline const Row *root_cause_row(const RootCause *cause)
{
    return (cause->hot_spot ?: cause->group)->typical;
}
