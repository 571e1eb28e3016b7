/* Waits for another process to exit or to call exec. */
#pragma once

#include "sampler/cause/common/inquiry.h"

void children_wait4(const Inquiry *inquiry);
void children_waitid(const Inquiry *inquiry);
void children_vfork(const Inquiry *inquiry);
void children_clone(const Inquiry *inquiry);
void children_clone3(const Inquiry *inquiry);

/* A shell waits for its jobs in sigsuspend. */
void children_sigsuspend(const Inquiry *inquiry);

void children_pidfd(const Inquiry *inquiry, int number);
