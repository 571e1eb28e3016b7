/* Everything that an event stream said, kept for queries.
 *
 * All text here has been through text_printable, is never NULL, and is interned: equal text is one pointer.
 * Everything lives as long as the profile. */
#pragma once

#include "analysis/model/registry.h"
#include "analysis/model/sample_list.h"
#include "base/arena.h"
#include "recording/event.h"

#include <glib.h>

typedef struct {
    ModuleId id; /* 0 for the empty module of a frame that has none */
    const char *name;
    const char *path;
    const char *build_id;
} Module;

/* As LoopEvent. */
typedef struct Loop Loop;
struct Loop {
    LoopId id;
    const Loop *parent;
    const char *function;
    const Module *module;
    const char *file;
    uint32_t first_line;
    uint32_t last_line;
    uint64_t address;
};

/* Whose an interpreted frame is. A later one tells its user more. */
typedef enum __attribute__((packed)) {
    ORIGIN_NATIVE, /* it is not interpreted */
    ORIGIN_STANDARD_LIBRARY,
    ORIGIN_PACKAGE,
    ORIGIN_PROGRAM,
} Origin;

typedef struct {
    FrameId id;
    uint32_t flags;
    bool wrapper; /* of the C library, an interpreter, or a language's standard library or packages */
    Origin origin;
    const char *language; /* empty unless it is interpreted */
    const char *function;
    const Module *module;
    const char *file;
    uint32_t line;
    uint64_t address;
    const Loop *loop; /* NULL outside loops */
} Frame;

/* What views and exports show for a stack that could not be taken. */
#define NO_STACK_NAME "[no stack]"

/* A list, innermost frame first. NULL is the empty stack. */
typedef struct Stack Stack;
struct Stack {
    StackId id;
    uint32_t depth;
    const Frame *frame;
    const Stack *caller;
    bool truncated;          /* its outermost frame is "[truncated]" */
    guint lines_hash;        /* equal wherever stack_same_lines holds */
    struct UsualWait *usual; /* for usual_wait.h */
    const Stack *script; /* from the innermost interpreted frame of the latest Origin; NULL if it has none */
    const Stack *plain;  /* for stack_plain */
};

typedef struct {
    ProcessId id;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t flags;
    const char *name;
    const char *title;
    const char *user;      /* as in ProcessEvent */
    const char *arguments; /* its command line; empty unless recorded with --args */
    GPtrArray *threads;    /* of Thread */
} Process;

/* What timeline.h shares out within a range, and among what. The books of adjoining ranges add up. */
typedef struct {
    uint64_t running_ns;
    uint64_t runnable_ns;
    uint64_t awake_ns;                    /* in which the thread is known not to have slept */
    uint64_t weights[SAMPLE_STATE_COUNT]; /* of the samples, by their state */
} Books;

typedef struct {
    ThreadId id;
    uint32_t tid;
    const char *name;
    const Process *process;
    SampleList *samples;
    Books books;            /* of all its time, for timeline.h */
    size_t samples_learned; /* for usual_wait.h */
} Thread;

typedef struct Wait {
    WaitKind kind;
    uint32_t flags;
    const char *syscall;
    const char *wchan;
    const char *resource; /* as in WaitEvent, like the next three */
    ResourceType resource_type;
    const char *peer;
    const char *event;
    const Thread *holder; /* NULL if unknown */
    const char *holder_state;
    const struct Wait *holder_wait; /* of a holder that was not profiled; NULL if unknown */
} Wait;

/* As BacklogEvent. */
typedef struct {
    const Process *process;
    BacklogType type;
    uint32_t limit;
    const char *resource;
    const Thread *holder; /* NULL if unknown */
    uint64_t count;
    uint64_t oldest_ns;
    uint64_t time_ns;
    uint64_t length_ns;
} BacklogSample;

/* As TasksEvent. */
typedef struct {
    const Process *process;
    const char *language;
    const Stack *stack;
    const Stack *creator;
    const Wait *wait; /* never NULL */
    uint32_t flags;
    uint32_t count;
    uint32_t seen;
    uint32_t newcomers;
    uint64_t time_ns;
    uint64_t length_ns;
} TasksSample;

/* Between two PROGRESS events, sampling was paused for `paused_ns`. */
typedef struct {
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t paused_ns;
} PausedSpan;

#define ANY_USER UINT32_MAX

typedef struct Profile Profile;
struct Profile {
    EventSink sink;
    StartEvent start;
    ProgressEvent progress; /* the latest */
    bool ended;
    const char *early_end; /* the note that says that its file is cut or damaged, or NULL */
    uint32_t author;       /* the one user but root who could have written its file, or ANY_USER */
    bool has_schedstat;
    /* Set before the first event, it has stack_plain applied to every stack. Several ids then give one. */
    bool hides_machinery;
    GPtrArray *notes;  /* of text */
    GArray *cpu_times; /* of CpuEvent */
    GArray *pauses;    /* of PausedSpan */
    GArray *backlogs;  /* of BacklogSample */
    GArray *tasks;     /* of TasksSample */

    GHashTable *wakeups;      /* for wakeups.h */
    const char *waker_remedy; /* as in WakeupEvent, or NULL */

    /* An item's index is its id less one. */
    GPtrArray *strings;
    GPtrArray *modules;
    GPtrArray *loops;
    GPtrArray *frames;
    GPtrArray *stacks;
    GPtrArray *processes;
    GPtrArray *threads;
    GPtrArray *waits;
    GPtrArray *counters; /* see counter.h */

    Arena items;
    SampleStore *samples;
    GStringChunk *text;
    Module no_module;
    Wait no_wait;
    Registry *own_waits;    /* for usual_wait.h */
    Registry *plain_stacks; /* for stack_table.h */
    uint64_t last_sample_ns;
};

Profile *profile_new(void);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

EventSink *profile_sink(Profile *profile);

/* Fills a new profile from a recording. It then takes no more samples. */
bool profile_read_file(Profile *profile, const char *path, GError **error);

/* Whether it holds only the two looks of `stacks`. */
bool profile_is_snapshot(const Profile *profile);

/* The latest time that any event has told of. */
uint64_t profile_end_ns(const Profile *profile);

/* The mean time between ticks; at least 1. */
uint64_t profile_period_ns(const Profile *profile);

/* The first with that PID; NULL unless one was profiled. */
const Process *profile_find_process(const Profile *profile, uint32_t pid);

/* The title if the program has set one, else the name. */
const char *process_label(const Process *process);

/* The thread's name, or its process's if it has none. */
const char *thread_label(const Thread *thread);

static inline TimedSample thread_sample(const Thread *thread, size_t index)
{
    return *sample_list_at(thread->samples, index);
}

static inline bool thread_is_kernel(const Thread *thread)
{
    return thread->process->flags & PROCESS_KERNEL;
}

/* The stack without its frames of FRAME_MACHINERY. Those that differ only in such frames give one pointer,
 * and it has the id of one of them. Takes NULL. */
static inline const Stack *stack_plain(const Stack *stack)
{
    return stack && stack->plain ? stack->plain : stack;
}

/* The process's label for its first thread, else the thread's. */
const char *thread_title(const Thread *thread);

/* "running", "runnable" or "blocked". */
const char *sample_state_name(SampleState state);

/* The last that is not SAMPLE_GONE, or NULL. */
const Sample *thread_last_sample(const Thread *thread);

/* "disk", "lock", "page fault". */
const char *wait_kind_name(WaitKind kind);
