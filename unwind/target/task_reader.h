/* How a runtime lists its suspended tasks, such as goroutines and coroutines, which are on no thread. The
 * runtime only reads them. The sampler chooses which to read, weighs and groups them, and names the rest. */
#pragma once

#include "unwind/target/runtime_type.h"

typedef enum {
    AWAITS_UNKNOWN,
    AWAITS_LOCK,      /* a mutex or a counting semaphore, at `address`. No holder is claimed. */
    AWAITS_CONDITION, /* a channel, queue, event or future, at `address`; 0 if there are several */
    AWAITS_TASKS,     /* the end of other tasks, as in a wait group, at `address` */
    AWAITS_TIMER,
    AWAITS_INPUT,  /* on `descriptor`; an accept too */
    AWAITS_OUTPUT, /* on `descriptor`; a connect too */
} TaskAwaits;

/* The caller clears it, and gives it two empty arrays, of which a runtime fills one, innermost first. */
typedef struct {
    GArray *addresses; /* of uint64_t: the process's, each inside its call, so a return address less 1 */
    GArray *frames;    /* of ScriptFrame, with only the function, file and line */
    bool is_truncated; /* outer frames are missing */
    uint64_t creator;  /* as in `addresses`: the statement that started it; 0 if unknown */

    uint64_t id;      /* no other living task has it, and it stays the same; 0 if there is none */
    bool is_internal; /* the runtime's own, such as a collector's worker */

    TaskAwaits awaits;
    const char *reason; /* the runtime's words: "chan receive". May be NULL. Valid until the next call. */
    uint64_t address;   /* in the process; 0 if unknown. A static variable there gives its name. */
    int descriptor;     /* -1, as it is given, if unknown */
} SuspendedTask;

/* All of it runs on the tick, and reads the target only through address_space_read, while the target runs on.
 * A `reader` is for one process. */
typedef struct TaskReaderType {
    const char *language; /* "go" */
    /* As in InterpreterType. Never NULL. */
    void *(*open)(const void *state, struct AddressSpace *space, uint64_t bias);
    void (*close)(void *reader);
    /* Begins a look, a few times a second, and returns the number of slots, each of which holds at most one
     * task. 0 if there are none, or they cannot be read. */
    size_t (*count_slots)(void *reader);
    /* False if the slot is empty, its task is not suspended, or it changed while it was read. Slots are read
     * in rising order. Where there are too many, only a random few are, and each stands for those around it.
     */
    bool (*read_slot)(void *reader, size_t slot, SuspendedTask *task);
    /* Optional. Why there are no tasks, as a sentence for the user; else NULL. It is asked after each look,
     * shown once, and belongs to the reader. */
    const char *(*note)(void *reader);
} TaskReaderType;
