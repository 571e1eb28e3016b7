/* Calls that read or write a descriptor, whose wait is of whatever kind the descriptor is. */
#pragma once

#include "proc/descriptor.h"
#include "sampler/cause/common/inquiry.h"

/* The descriptor is the first argument. */
void transfers_single(const Inquiry *inquiry);

void transfers_sendfile(const Inquiry *inquiry);
void transfers_splice(const Inquiry *inquiry); /* and copy_file_range */
void transfers_tee(const Inquiry *inquiry);

/* `only_way` is false if other events end the wait too. */
void transfers_wait_on(const Inquiry *inquiry, const Descriptor *descriptor, bool only_way);
