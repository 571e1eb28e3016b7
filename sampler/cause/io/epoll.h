/* epoll. The kernel holds the set's lock while it lists it, which holds up the target, so a large set is read
 * seldom and a huge one never. */
#pragma once

#include "sampler/cause/io/watched.h"

void epoll_inquire(const Inquiry *inquiry);

/* The descriptors in the text of an epoll's fdinfo, lowest first. */
WatchedSet *epoll_parse(const char *info);
