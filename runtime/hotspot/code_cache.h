/* What is at an address in HotSpot's generated code. */
#pragma once

#include "runtime/hotspot/methods.h"

typedef enum {
    JAVA_CODE_INTERPRETER,
    JAVA_CODE_METHOD_ENTRY, /* the parts of the interpreter that make a frame, and that remove one */
    JAVA_CODE_METHOD_EXIT,
    JAVA_CODE_COMPILED,
    JAVA_CODE_CALL_STUB, /* where Java returns to the JVM's own code */
    JAVA_CODE_DISPATCH,  /* on the way from a call to its method, with no frame */
    JAVA_CODE_STUB,
} JavaCodeKind;

typedef struct {
    JavaCodeKind kind;
    char *name;             /* HotSpot's for the code, as a GRefString */
    uint64_t frame_size;    /* with the return address; 0 if it is not fixed */
    uint64_t prologue_left; /* in bytes of code */
    bool follows_call;      /* so it can be a return address */
    bool is_recorded;       /* by the compiler, as it is unless the call is of a helper that cannot block */
    /* The address is that of the handler to which a frame returns once its code has been discarded. The one
     * that it replaced lies at `original_pc_offset` in the frame. */
    bool is_deopt_handler;
    uint64_t original_pc_offset;
    bool is_native_method;
    GArray *calls; /* of compiled code: ScriptFrames, innermost first; empty if they cannot be read */
} JavaCode;

typedef struct CodeCache CodeCache;

/* NULL if the JVM has yet to generate its interpreter. */
CodeCache *code_cache_new(const Vm *vm, JavaMethods *methods);
void code_cache_free(CodeCache *cache);

bool code_cache_contains(const CodeCache *cache, uint64_t pc);

/* NULL if there is no code. `is_interrupted` is as in a StepFrame. Valid until the next call. */
const JavaCode *code_cache_at(CodeCache *cache, uint64_t pc, bool is_interrupted);

static inline bool java_code_is_interpreter(const JavaCode *code)
{
    return code->kind <= JAVA_CODE_METHOD_EXIT;
}
