/* Waits on a socket, and the local process at its other end. */
#pragma once

#include "sampler/cause/descriptor.h"
#include "sampler/cause/inquiry.h"

void network_wait(const Inquiry *inquiry, const Descriptor *socket);

void network_connect(const Inquiry *inquiry);
