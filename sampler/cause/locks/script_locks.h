/* The locks of an interpreter, such as Python's GIL, which the interpreter's reader knows by their futex. */
#pragma once

#include "sampler/cause/common/inquiry.h"

/* For a waiter in futex(). False, with the cause untouched, unless it waits for such a lock. */
bool script_locks_inquire(const Inquiry *inquiry);
