/* A wait in io_uring_enter. */
#pragma once

#include "sampler/cause/common/inquiry.h"

void io_uring_inquire(const Inquiry *inquiry);
