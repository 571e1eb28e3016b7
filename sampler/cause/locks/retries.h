/* A sleep between attempts on a file lock, as in SQLite's busy handler. The attempts are too short to be
 * seen, but they leave EAGAIN in the thread's errno, and the kernel lists the lock that is in the way. */
#pragma once

#include "sampler/cause/common/inquiry.h"

/* What is remembered of each process, off the tick. */
Cache retries_cache_new(void);

/* For a sleep with a timeout. Its completion may turn it into a wait for a lock. If errno is that of a failed
 * connect, it becomes the resource. */
void retries_inquire(const Inquiry *inquiry);
