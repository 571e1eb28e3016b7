/* A thread that a signal, a debugger or the cgroup freezer has stopped. */
#pragma once

#include "sampler/cause/common/inquiry.h"

/* False, with the cause untouched, if the waiter is not stopped. */
bool stops_inquire(const Inquiry *inquiry);
