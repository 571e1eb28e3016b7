/* The parts through which a JVM that has started is read. */
#pragma once

#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/objects.h"
#include "runtime/hotspot/threads.h"

typedef struct {
    Vm vm;
    JavaMethods *methods;
    CodeCache *code;
    JavaThreads *threads;
    JavaObjects *objects;
    char *no_file; /* an empty GRefString */
} Jvm;

/* Makes the other parts, once `vm` is known. False, and none is made, if the JVM is not that far yet. */
bool jvm_start(Jvm *jvm);

static inline bool jvm_has_started(const Jvm *jvm)
{
    return jvm->code != NULL;
}

void jvm_clear(Jvm *jvm);
