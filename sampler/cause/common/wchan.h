/* What the name of the kernel function that a thread sleeps in says about its wait. */
#pragma once

#include "recording/event.h"

/* WAIT_OTHER if it says nothing, or is NULL. */
WaitKind wchan_wait_kind(const char *wchan);
