/* Waits on a pipe or FIFO, and the process at its other end. */
#pragma once

#include "proc/descriptor.h"
#include "sampler/cause/common/inquiry.h"

/* The cause's WAIT_WRITING says which end the waiter has. `only_way` is false if other events end the wait.
 */
void pipes_wait(const Inquiry *inquiry, const Descriptor *pipe, bool only_way);
