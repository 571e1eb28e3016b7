/* Finds out what it takes to name a process's generated code, while the process is there to ask. */
#pragma once

#include "unwind/module_private.h"

JitOwner jit_owner_of(pid_t tid, const GArray *maps);
