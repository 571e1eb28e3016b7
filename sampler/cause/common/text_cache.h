/* Keeps a text about a process, or one of its descriptors, for 200 times as long as it took to make, so that
 * making it costs 0.5% of a CPU at most. */
#pragma once

#include "base/cache.h"
#include "proc/descriptor.h"

Cache text_cache_new(void);

/* A copy of the text, from `make` if need be. It may be NULL. */
char *text_cache_get(Cache cache, Opening about, char *(*make)(Opening about));
