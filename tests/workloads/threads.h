/* Threads with small stacks, for the workloads that have many. */
#pragma once

#include "tests/workloads/workload.h"

#include <pthread.h>

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * 1024);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, function, argument) == 0);
    return thread;
}
