/* Waits that a program's runtime names in its own memory, as PostgreSQL does. */
#pragma once

#include "sampler/cause/common/inquiry.h"

/* Adds that name to a cause that has its system call's kind. True if that explains the wait; if not, the call
 * has more to tell, such as the file. */
bool runtime_waits_inquire(const Inquiry *inquiry);

/* The same for the process `pid`, without its sockets. */
bool runtime_waits_apply(Cause *cause, const RuntimeWait *wait, struct PidMap *pids, pid_t pid);
