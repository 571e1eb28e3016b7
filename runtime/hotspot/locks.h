/* What a Java thread that sleeps on a futex is waiting for. */
#pragma once

#include "runtime/hotspot/jvm.h"

/* False if it is no lock, pause or sleep. `*name` is what `lock->name` points to; the caller frees it. */
bool java_locks_explain(Jvm *jvm, uint64_t thread, ScriptLock *lock, char **name);
