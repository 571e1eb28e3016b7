/* From a waiter's state and system call to the kind of its wait, and to the file that knows more. */
#pragma once

#include "sampler/cause/common/inquiry.h"

/* The table's rows, indexed by this architecture's numbers. */
GPtrArray *calls_by_number(void);

void calls_inquire(const Inquiry *inquiry);
