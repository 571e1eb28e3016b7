/* What a holder that is not profiled waits for, where it is a PostgreSQL backend. That lets the chain of an
 * application go on into its database. It needs leave to read the holder's memory, and never stops it. */
#pragma once

#include "sampler/cause/common/cause.h"

typedef struct OutsideWaits OutsideWaits;
OutsideWaits *outside_waits_new(void);
void outside_waits_free(OutsideWaits *waits);

/* For a completed cause. The answer has no `event` if the holder runs, or nothing is known. */
Cause outside_waits_find(OutsideWaits *waits, const Cause *cause);
