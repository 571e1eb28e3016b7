/* Locks that a runtime keeps in its own memory, and waits for in a poll. */
#pragma once

#include "sampler/cause/common/inquiry.h"

/* False, with nothing changed, unless the waiter waits for one. */
bool runtime_locks_inquire(const Inquiry *inquiry);
