/* One look at one process's suspended tasks: reads them, or a fair part of them, and groups them by place. */
#pragma once

#include "sampler/naming/task_look.h"

typedef struct {
    AddressSpace *space;
    const TaskReader *reader;
    size_t most_slots; /* that may be read */
    /* A set that tells the tasks of the previous look and their places, or NULL if that did not read them
     * all. It is replaced. */
    GHashTable **known;
} TaskCensus;

/* Fills in the language, weight and places of a look that has its `tid`. False if there are no slots. */
bool task_census_take(const TaskCensus *census, TaskLook *look);
