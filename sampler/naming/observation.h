/* One look at one thread, as the tick leaves it: addresses and raw text, still to be named. */
#pragma once

#include "sampler/cause/common/cause.h"
#include "sampler/naming/classify.h"
#include "unwind/walk/script_stack.h"

/* What a thread is doing when it has no user stack to walk. */
typedef enum {
    TRANSITION_NONE,
    TRANSITION_EXEC,
    TRANSITION_EXIT,
} Transition;

typedef struct {
    pid_t tid;
    SampleEvent sample; /* without its ids; its state and mode are decided from `evidence` */
    Evidence evidence;
    CallStack *stack;    /* NULL if there is none */
    ScriptStack *script; /* likewise */
    Transition transition;

    /* Of a running thread. */
    bool hidden_kernel;       /* it was in the kernel, whose frames we may not see */
    GBytes *kernel_addresses; /* from perf: uint64_t, innermost first */

    /* Of a blocked thread. */
    char state;
    bool has_call;
    ProcSyscall call;
    char *wchan;
    char *kernel_text; /* /proc/PID/stack */
    Cause cause;
    bool cause_is_late; /* the thread woke while the cause was read, so only its kind is sure */
} Observation;

Observation *observation_copy(const Observation *observation);
void observation_free(Observation *observation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observation, observation_free)

/* Takes a reference of its own. */
void observation_set_stack(Observation *observation, CallStack *stack);

/* Roughly how much memory it keeps in use. */
size_t observation_size(const Observation *observation);
