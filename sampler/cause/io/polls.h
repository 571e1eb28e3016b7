/* poll, select and io_uring. */
#pragma once

#include "sampler/cause/common/inquiry.h"

void polls_poll(const Inquiry *inquiry);
void polls_select(const Inquiry *inquiry);
