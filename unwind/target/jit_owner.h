/* Finds out what it takes to name a process's generated code, while the process is there to ask. */
#pragma once

#include "unwind/target/module_private.h"

/* How to make the runtime in this file write a perf map; NULL if it is no known runtime. */
const char *jit_advice_for(const char *path);

JitOwner jit_owner_of(pid_t tid, const GArray *maps);
