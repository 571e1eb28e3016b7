/* The names and lines of Java methods. */
#pragma once

#include "runtime/hotspot/vm.h"

typedef struct {
    char *function; /* GRefStrings: "java.lang.Thread.run" */
    char *file;     /* "java/lang/Thread.java"; empty if the class does not say */
    uint64_t bytecode;
    uint32_t bytecode_size; /* 0 for a native method */
    GBytes *lines;
    uint64_t read_ns;
} JavaMethod;

typedef struct JavaMethods JavaMethods;

JavaMethods *java_methods_new(const Vm *vm);
void java_methods_free(JavaMethods *methods);

/* NULL unless there is a Method at the address. Valid until the next call. */
const JavaMethod *java_methods_at(JavaMethods *methods, uint64_t address);

/* The method's call at that index of its bytecode. The texts stay the method's. */
ScriptFrame java_method_call(const Vm *vm, const JavaMethod *method, uint32_t index);

/* The line of a bytecode index by a compressed line table, or 0. */
uint32_t java_line_at(Cursor table, bool avoids_zeros, uint32_t index);

/* Turns "a/B$$Lambda$7+0x7f00" into "a.B$$Lambda", which is the same in every run. */
void java_class_name_tidy(char *name);
