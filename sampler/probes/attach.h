/* Covers every thread of running processes exactly once, without stopping them, while they start more. */
#pragma once

#include "sampler/probes/event_group.h"

typedef enum {
    ATTACH_EXACT,
    ATTACH_MAY_MISS, /* some threads that were born meanwhile may be left out; none is covered twice */
    ATTACH_FAILED,   /* errno says why */
} AttachResult;

AttachResult attach_to_threads(const GroupSetup *setup, GPtrArray *groups);
