#pragma once

#include "analysis/model/profile.h"

/* Whether it is one of the threads on which libuv runs file, DNS, crypto and zlib jobs, going by one of its
 * stacks. */
bool is_in_libuv_pool(const Thread *thread, const Stack *stack);
