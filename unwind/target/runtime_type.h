/* What a language runtime can tell about a module's code. The rows are in runtime/. */
#pragma once

#include "unwind/cpu/code.h"
#include "unwind/target/module.h"

#include <sys/types.h>

struct AddressSpace;

/* See unwind/walk/. */
enum StepResult;
struct CallStack;
struct ScriptStack;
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

/* A call of an interpreted function. Both texts are GRefStrings, which the interpreter's reader owns and
 * keeps until its next call. Whoever wants them for longer acquires them, so a cache of names may drop any.
 */
typedef struct {
    char *function; /* qualified, as in "Pool.get" */
    char *file;
    uint32_t line; /* 0 if unknown */
    /* For `walk_frame`: the call is of the runtime's own internals. Views hide it, unless it is the one
     * through which the stack enters them for the last time. */
    bool is_internal;
    /* Frames come in runs, each of which one native frame evaluates. This is the outermost of its run. */
    bool begins_run;
    /* With `begins_run`: any address on the thread's stack that lies within that native frame. If the
     * interpreter keeps none it is 0, and runs are paired in order with the frames that `is_evaluator` picks.
     */
    uint64_t stack_address;
} ScriptFrame;

typedef enum {
    SCRIPT_NONE,  /* the thread runs no interpreted code, or nothing certain could be read */
    SCRIPT_WHOLE, /* every frame */
    SCRIPT_OUTER, /* the outer frames; those that they called changed meanwhile, or failed a check */
    SCRIPT_INNER, /* the inner frames of a stack that is too deep */
} ScriptExtent;

typedef struct {
    uint64_t slot; /* an address on the stack; 0 for none */
    uint64_t word;
} StackWord;

enum {
    FRAME_WITNESS_COUNT = 2
};

/* What one frame of generated code is running. */
typedef struct {
    /* ScriptFrames without runs, innermost first: all but the last are inlined. With none, the perf map names
     * the frame. */
    GArray *calls;
    bool is_stub; /* its one call names a part of the runtime, with an empty file; views may hide it */
    /* The words of the frame on which the calls depend, such as the method and its bytecode pointer. An
     * earlier stack is used again only while these and its return addresses are in place. */
    StackWord witnesses[FRAME_WITNESS_COUNT];
} FrameReading;

/* A thread, with its ids as its own PID namespace has them. */
typedef struct {
    pid_t pid;
    pid_t tid;
    /* It is off its CPU, and the caller discards the answer if it turns out to have run. So nothing has to be
     * read twice. */
    bool is_still;
} ScriptThread;

typedef enum {
    SCRIPT_WAIT_LOCK,
    SCRIPT_WAIT_PAUSE,       /* what `name` says, such as a collector, has stopped the thread */
    SCRIPT_WAIT_SLEEP,       /* it has no name */
    SCRIPT_WAIT_THREAD_EXIT, /* that of the holder */
} ScriptWaitKind;

/* One of an interpreter's own locks, or another of its uses for a futex. */
typedef struct {
    ScriptWaitKind kind;
    const char *name;    /* "GIL", "RLock"; it lasts until the reader's next call */
    uint64_t address;    /* tells it from others of that name; 0 for the GIL, which is shown as one */
    pid_t holder;        /* a thread, in the waiter's PID namespace; 0 if unknown */
    bool is_exclusive;   /* it stays with the holder while that blocks, so it can be part of a deadlock */
    bool never_gives_up; /* so a timeout on the futex only makes it look again */
} ScriptLock;

/* What a script waits on, such as a "Queue". The name is a constant. */
typedef struct {
    const char *name;
    bool is_lock;
} ScriptObject;

/* Reads an interpreter or a virtual machine. It has `read_frames` and `is_evaluator` if its frames lie apart
 * from the native stack, and `walk_frame` and `files` if they lie on it. All of it runs on the tick, and
 * reads the target only through address_space_read. A `reader` is for one process: a fork gets its own. */
typedef struct {
    const char *language; /* "python" */
    /* `state` is the module's, and outlives the reader. `bias` turns the module's addresses into the
     * process's. Never NULL. The interpreter may not have started yet, so it checks nothing for good. */
    void *(*open)(const void *state, struct AddressSpace *space, uint64_t bias);
    void (*close)(void *reader);
    /* Appends the thread's ScriptFrames to the empty `frames`, innermost first. It is called once for a
     * blocked thread that has run, and twice for a running one, so it should read little. */
    ScriptExtent (*read_frames)(void *reader, ScriptThread thread, GArray *frames);
    /* Names a frame of generated code in the empty `reading`, and finds its caller: at least its sp, pc and
     * `pc_slot`, which are then checked. The names count even if that fails. step_natively goes by frame
     * pointers, for code that keeps them or that the reader does not know. A blocked thread's frame may lack
     * its frame pointer: the reader takes it from the runtime's records, or gives STEP_NEEDS_REGISTERS. The
     * stack is a copy, and all other memory is of a moment later. */
    enum StepResult (*walk_frame)(void *reader, struct StackMemory *stack, const struct StepFrame *frame,
                                  struct StepFrame *caller, FrameReading *reading);
    /* Patterns for the path of its module, which a walk may need before it gets there. Ends with NULL. */
    const char *const *files;
    /* Optional, and for the naming thread. A constant that views show in place of one of the runtime's native
     * functions, which they hide, as in "[garbage collection]". NULL for most. */
    const char *(*label_of)(const char *function);
    /* Optional. What the program calls the thread, or NULL. Any `read_frames` has just given its frames. The
     * caller frees. */
    char *(*thread_name)(void *reader, ScriptThread thread);
    /* Whether the module's address is in the function that evaluates a run. */
    bool (*is_evaluator)(const void *state, uint64_t address);
    /* Optional. For a thread that waits on the futex `word`, with its stack pointer at `sp`. It is asked
     * again while the wait lasts, as the holder may change. False if the word is of no lock that it knows. */
    bool (*explain_futex)(void *reader, ScriptThread thread, uint64_t word, uint64_t sp, ScriptLock *lock);
    /* Optional, and on the naming thread. For a wait on a semaphore of the C library, with
     * the script's innermost frames at hand. False if it is not the interpreter's. */
    bool (*name_semaphore)(const void *state, const struct ScriptStack *script,
                           const struct CallStack *native, ScriptObject *object);
    /* Likewise: whether the frames are of an event loop that always watches a socket by which it is woken. */
    bool (*watches_own_socket)(const struct ScriptStack *script);
    /* Why there are no frames, such as an unknown version, as a sentence for the user; else NULL. It is asked
     * after each sample without `read_frames`' frames, shown once, and belongs to the reader. */
    const char *(*note)(void *reader);
} InterpreterType;

/* Addresses are the module's. Two threads share `state`: `describe` must not change what a walk reads. */
struct RuntimeType {
    /* Returns `state`, or NULL if the new module is not this runtime's. It may set `is_jit_compiler` and
     * `is_interpreter`. For a file, `maps` is NULL; for generated code, `tid` and `maps` are its process's,
     * and it sets `path`. */
    void *(*attach)(CodeModule *module, pid_t tid, const GArray *maps);
    void (*free)(void *state);
    /* Optional. Appends a SourceLine for each frame at the address, innermost first, or none to leave it to
     * DWARF and symbols. Returns a note for the user, or NULL. The caller frees. */
    char *(*describe)(void *state, ModuleAddress code, GArray *lines);

    /* Optional, for the program's own module: what its one thread waits for. False if it does not say. */
    bool (*find_wait)(const void *state, struct AddressSpace *space, uint64_t bias, RuntimeWait *wait);

    /* Optional. A process is read through the first of its modules that has one. */
    const InterpreterType *interpreter;
    /* Optional, and chosen likewise. See task_reader.h. */
    const struct TaskReaderType *tasks;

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
