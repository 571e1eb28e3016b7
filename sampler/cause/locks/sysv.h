/* System V semaphores and message queues. */
#pragma once

#include "sampler/cause/common/inquiry.h"

void sysv_semaphore(const Inquiry *inquiry);
void sysv_message_queue(const Inquiry *inquiry);
