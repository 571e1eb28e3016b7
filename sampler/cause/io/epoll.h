/* epoll. The kernel holds the set's lock while it lists it, which holds up the target, so a large set is read
 * seldom and a huge one never. */
#pragma once

#include "sampler/cause/io/watched.h"

Cache epoll_cache_new(void);

void epoll_inquire(const Inquiry *inquiry);

/* The lowest descriptors in the text of an epoll's fdinfo. Returns how many it has in all. */
size_t epoll_parse(const char *info, WatchedSet *set);
