/* Waits for flock, POSIX and open-file-description locks, and a process that holds one in the way. */
#pragma once

#include "sampler/cause/common/inquiry.h"

void file_locks_flock(const Inquiry *inquiry);
void file_locks_fcntl(const Inquiry *inquiry);
