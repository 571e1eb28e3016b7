/* Locks that are no more than a futex word or two, as Rust's are. They name no owner. */
#pragma once

#include "sampler/cause/common/inquiry.h"
#include "sampler/cause/locks/libc_sync.h"

/* For a wait that was made through the C library's `syscall`. */
bool bare_futex_recognize(const Inquiry *inquiry, const FutexWait *wait, SyncObject *object);
