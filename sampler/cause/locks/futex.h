/* Waits on a futex: locks and their owners, joins, conditions and semaphores. */
#pragma once

#include "sampler/cause/common/inquiry.h"

void futex_inquire(const Inquiry *inquiry);
