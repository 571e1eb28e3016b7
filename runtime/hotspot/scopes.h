/* The methods that one instruction of compiled code belongs to, by the compiler's own records. */
#pragma once

#include "runtime/hotspot/methods.h"

/* A CodeBlob, which may be an nmethod. */
typedef struct {
    uint64_t address;
    Cursor header; /* a copy, as long as an nmethod's */
} CodeBlob;

/* For a field that is a pointer in some releases, and an offset from the blob in others. */
uint64_t code_blob_pointer(const Vm *vm, CodeBlob blob, VmField field);

/* Appends ScriptFrames that own their texts, innermost first, or none if any cannot be read. There are
 * records only for calls and safepoints. True if `pc` has one; any other address gets the next. */
bool scopes_read(const Vm *vm, JavaMethods *methods, CodeBlob nmethod, uint64_t pc, bool is_interrupted,
                 GArray *calls);

/* The same with only the method that was compiled, at its first line. */
void scopes_read_outermost(const Vm *vm, JavaMethods *methods, CodeBlob nmethod, GArray *calls);
