/* Waits on a futex: locks and their owners, joins, conditions and semaphores. */
#pragma once

#include "sampler/cause/common/inquiry.h"

void futex_inquire(const Inquiry *inquiry);

/* A glibc thread's on x86-64, where that is the address of its descriptor. 0 if unknown. */
uint64_t futex_thread_pointer(pid_t tid);
