/* What a language runtime can tell about a module's code. The rows are in runtime/. */
#pragma once

#include "unwind/cpu/code.h"
#include "unwind/target/module.h"

#include <sys/types.h>

struct AddressSpace;

/* See unwind/walk/frame.h. */
enum StepResult;
struct StackMemory;
struct StepFrame;

typedef struct {
    CodeRange range;
    const char *name;
    bool switches_stack; /* so only `step` can find its caller */
    enum {
        STACK_OF_THREAD,
        STACK_OF_SCHEDULER, /* the thread leaves it to run tasks */
        STACK_OF_TASK,      /* such as a goroutine, which can move to another thread */
    } root_of;              /* whose stack it is, if this function is the outermost */
} RuntimeFunction;

typedef enum {
    REASON_UNSAID,
    REASON_LOCK,
    REASON_QUEUED_LOCK, /* it has a holder, which may change during the wait */
    REASON_OTHER_PROCESS,
    REASON_TIMER,
    REASON_DISK,
    REASON_CLIENT_INPUT, /* with work under way */
    REASON_CLIENT_OUTPUT,
    REASON_COUNT,
} RuntimeReason;

/* A wait, as the program itself accounts for it. */
typedef struct {
    const char *name; /* a constant */
    RuntimeReason reason;
    pid_t holder;        /* in the waiter's PID namespace; 0 if unknown */
    int socket;          /* the client's, for those two reasons */
    bool in_transaction; /* these two are as WAIT_IN_TRANSACTION and WAIT_IN_STATEMENT */
    bool in_statement;
} RuntimeWait;

/* Addresses are the module's. Two threads share `state`: `describe` must not change what a walk reads. */
struct RuntimeType {
    /* Returns `state`, or NULL if the new module is not this runtime's. It may set `is_jit_compiler`. For a
     * file, `maps` is NULL; for generated code, `tid` and `maps` are its process's, and it sets `path`. */
    void *(*attach)(CodeModule *module, pid_t tid, const GArray *maps);
    void (*free)(void *state);
    /* Optional. Appends a SourceLine for each frame at the address, innermost first, or none to leave it to
     * DWARF and symbols. Returns a note for the user, or NULL. The caller frees. */
    char *(*describe)(void *state, ModuleAddress code, GArray *lines);

    /* Optional, for the program's own module: what its one thread waits for. False if it does not say. */
    bool (*find_wait)(const void *state, struct AddressSpace *space, uint64_t bias, RuntimeWait *wait);

    /* All or none, for a runtime with its own table of functions, which has no gaps. */
    bool (*function_at)(const void *state, uint64_t address, RuntimeFunction *function);
    uint64_t (*first_function)(const void *state);
    /* An instruction that each call of the function at `entry` runs exactly once. */
    uint64_t (*probe_address)(const void *state, uint64_t entry);
    enum StepResult (*step)(const void *state, const Code *code, struct StackMemory *stack,
                            const struct StepFrame *frame, struct StepFrame *caller);
};

/* False unless the module's runtime has a function there. The module may be NULL. */
bool module_runtime_function(const CodeModule *module, uint64_t address, RuntimeFunction *function);
