/* The languages that need more than ELF and DWARF. Each is a folder here that defines one RuntimeType. */
#pragma once

#include "unwind/target/runtime_type.h"

extern const RuntimeType go_runtime, hotspot_runtime, perf_map_runtime, postgres_runtime, python_runtime,
    v8_runtime;
extern const RuntimeType php_runtime, unread_runtime;
extern const RuntimeType go_code_runtime; /* as go_runtime, but it reads no goroutines */

/* Ends with NULL. A module belongs to the first that attaches to it. */
extern const RuntimeType *const runtime_table[];

/* Only those without which machine code could not be walked or named. */
extern const RuntimeType *const native_runtime_table[];
