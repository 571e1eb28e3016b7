/* The name and state of a holder that may not be among the profiled processes. It is never stopped. */
#pragma once

#include "base/cache.h"
#include "sampler/cause/common/cause.h"

/* Fills in `holder_name`, `holder_title` and `holder_state`. `states` is a text cache, or NULL on the tick,
 * where the state of a process with several threads is left out. */
void holder_describe(Cause *cause, const Cache *states);
