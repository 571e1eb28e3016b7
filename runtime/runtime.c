#include "runtime/runtime.h"

const RuntimeType *const runtime_table[] = {&perf_map_runtime, &go_runtime,     &hotspot_runtime,
                                            &postgres_runtime, &python_runtime, &v8_runtime,
                                            &php_runtime,      &unread_runtime, NULL};

const RuntimeType *const native_runtime_table[] = {&perf_map_runtime, &go_code_runtime, NULL};
