/* The JVM's Java threads, each known by the address of its JavaThread. Look-ups give 0 if there is none. */
#pragma once

#include "runtime/hotspot/vm.h"

typedef struct JavaThreads JavaThreads;

JavaThreads *java_threads_new(const Vm *vm);
void java_threads_free(JavaThreads *threads);

/* TIDs are those of the process's own PID namespace. */
uint64_t java_threads_with_tid(JavaThreads *threads, pid_t tid);
pid_t java_thread_tid(const Vm *vm, uint64_t thread);

/* The thread that is at the address, or whose stack holds it. */
uint64_t java_threads_at(JavaThreads *threads, uint64_t address);

/* The thread for which `test` is true. It tries the one that it last found first. */
typedef bool JavaThreadTest(const Vm *vm, uint64_t thread, uint64_t value);
uint64_t java_threads_search(JavaThreads *threads, JavaThreadTest *test, uint64_t value);

/* The reference to its java.lang.Thread. */
uint64_t java_thread_object(const Vm *vm, uint64_t thread);

/* Its last Java frame, while it is in native code or the JVM's. Otherwise `sp` is 0. */
typedef struct {
    uint64_t sp;
    uint64_t pc;
    uint64_t fp;
} JavaAnchor;

JavaAnchor java_thread_anchor(const Vm *vm, uint64_t thread);
