/* The one event stream. The sampler and the file reader push it into a sink; the file writer and the profile
 * builder are sinks.
 *
 * - Ids count up from 1 within their kind, and 0 means none. An id is defined before it is used.
 * - Times are nanoseconds since START. One thread's samples never go back in time.
 * - Text is the target's raw bytes: it may be anything but a NUL. It is never NULL, and lives for the call.
 * - Enum values and flags are stored in files, so add to them only at the end.
 *
 * A sampler that is asked to cuts its stream into segments, so that no id need be remembered for ever. Right
 * after a PROGRESS it sends the same START again, and ids begin at 1 again, though times and totals go on. A
 * recap follows: the living processes and threads, and that PROGRESS once more. Only joiner.h and
 * segment_ring.h take such a stream. */
#pragma once

#include "recording/wait_lengths.h"

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t StringId;
typedef uint32_t ModuleId;
typedef uint32_t FrameId;
typedef uint32_t StackId;
typedef uint32_t ProcessId; /* not a PID: one program in one process */
typedef uint32_t ThreadId;  /* not a TID: one thread of one ProcessId */
typedef uint32_t WaitId;
typedef uint32_t LoopId;
typedef uint32_t CounterId;

enum {
    EVENT_MAX_TEXT = 64 * 1024,  /* bytes; the sampler cuts longer names */
    EVENT_MAX_DEPTH = 32 * 1024, /* frames in a stack, inlined ones included */
    EVENT_MAX_LOOP_DEPTH = 64,
    EVENT_MAX_COUNTERS = 64,
    EVENT_MAX_THREADS = 4 * 1024 * 1024,
};

typedef enum {
    STOP_AUTO,
    STOP_ALWAYS,
    STOP_NEVER,
} StopMode;

enum {
    START_WHOLE_SYSTEM = 1 << 0,
    START_BY_WATCH = 1 << 8,  /* `wallprof watch` wrote the file, and so may delete it */
    START_CONTINUES = 1 << 9, /* in a watch's folder, it begins where the segment before it ends */
};

typedef struct {
    uint64_t unix_time_ns;
    uint32_t rate_hz; /* as asked for; 0 for the two looks of `wallprof stacks` */
    uint32_t stop_mode;
    const char *architecture;
    const char *kernel_release;
    const char *target; /* the command line, or how the processes were chosen */
    uint32_t flags;
} StartEvent;

typedef struct {
    StringId id;
    const char *text;
} StringEvent;

typedef struct {
    ModuleId id;
    const char *name; /* "libc.so.6", "[vdso]", "[kernel]", or a kernel module's "[ext4]" */
    const char *path;
    const char *build_id; /* in hexadecimal, or empty */
} ModuleEvent;

/* A loop in one function's machine code. A compiler may make several of one loop in the source. */
typedef struct {
    LoopId id;
    LoopId parent;     /* the loop around it in the machine code */
    StringId function; /* in which it is written; that may be inlined into the parent's */
    ModuleId module;
    StringId file;
    uint32_t first_line;
    uint32_t last_line;
    uint64_t address; /* of its head, in the module's ELF address space */
} LoopEvent;

enum {
    FRAME_INLINED = 1 << 0, /* into the frame that calls it, whose address it shares */
    FRAME_KERNEL = 1 << 1,
    FRAME_JIT = 1 << 2,
    FRAME_UNNAMED = 1 << 3,   /* `function` is "module+0xOFFSET" */
    FRAME_TRUNCATED = 1 << 4, /* "[truncated]", the root of a stack that could not be finished */
    FRAME_SIGNAL = 1 << 5,    /* what a signal handler returns to; its caller was interrupted */
    FRAME_MACHINERY =
        1 << 6, /* an interpreter's own native code, in a stack that has the frames that it runs */
};

typedef struct {
    FrameId id;
    StringId function;
    ModuleId module;
    StringId file;
    uint32_t line;
    uint64_t address; /* in the module's ELF address space; for a caller, inside the call. 0 in the kernel. */
    uint32_t flags;
    LoopId loop;       /* the innermost that holds the address */
    StringId language; /* of an interpreted frame, whose module is its file and whose address is 0 */
} FrameEvent;

/* Stacks form a tree: a stack is its innermost frame and the stack of its caller. */
typedef struct {
    StackId id;
    StackId caller;
    FrameId frame;
} StackEvent;

enum {
    PROCESS_OUTSIDE = 1 << 0, /* it has no samples: it is only a wait's holder, or what COUNTs refer to */
    PROCESS_KERNEL = 1 << 1,  /* a kernel thread, which has no user stack */
};

/* An exec begins a new ProcessId. Sent again with the same id when any of its text changes. */
typedef struct {
    ProcessId id;
    uint32_t pid;
    uint32_t parent_pid;
    const char *name;
    const char *title; /* what `ps` shows, if the program has rewritten its arguments; else empty */
    uint32_t flags;
    /* Its UID, GID and other groups, as in "1000 1000 27". Empty or NULL if they are not known, or do not
     * tell which of the recorder's files it may read. */
    const char *user;
    const char *arguments; /* its command line, quoted as for a shell; empty or NULL unless asked for */
} ProcessEvent;

/* Sent again with the same id when the name changes. */
typedef struct {
    ThreadId id;
    ProcessId process;
    uint32_t tid;
    const char *name;
} ThreadEvent;

typedef enum {
    WAIT_OTHER,
    WAIT_DISK,
    WAIT_PAGE_FAULT,
    WAIT_NETWORK,
    WAIT_PIPE,
    WAIT_LOCK,
    WAIT_CONDITION,
    WAIT_CHILD,
    WAIT_SLEEP,
    WAIT_POLL,
    WAIT_TERMINAL,
    WAIT_STOPPED,
    WAIT_KIND_COUNT,
} WaitKind;

enum {
    WAIT_UNINTERRUPTIBLE = 1 << 0,   /* state D */
    WAIT_TIMED = 1 << 1,             /* the call has a timeout, so it ends by itself */
    WAIT_HOLDER_IS_PROCESS = 1 << 2, /* `holder` is the first thread of a process, any of which may release */
    WAIT_HOLDER_EXCLUSIVE = 1 << 3,  /* only the holder can end this wait, so it can be part of a deadlock */
    WAIT_LISTENING = 1 << 4,         /* accepts on, or watches, a listening socket */
    WAIT_INBOUND = 1 << 5,           /* reads from or watches a connection that this side accepted */
    WAIT_OUTBOUND = 1 << 6,          /* reads from or watches a connection that this side made */
    WAIT_WRITING = 1 << 7,           /* waits for room to write */
    WAIT_CROWDED = 1 << 8,           /* other threads wait on the same semaphore */
    WAIT_PRIVATE = 1 << 9,           /* on a futex that no other process can wake */
    /* These two come from which side of a connection sent data last, since no payload is read. A client that
     * speaks last and expects no answer (logs, metrics, acknowledgements) looks like one that awaits a reply,
     * as does a long poll; only a connection that has carried much and never an answer is known not to. A
     * reply that has begun and then stalls looks like rest, as does a subscriber. Neither flag is set where
     * the kernel does not tell, as for UDP and Unix sockets. A wait on one socket alone is never kept alive.
     */
    WAIT_AWAITS_REPLY =
        1 << 10,               /* an outbound connection is connecting, or has sent and had no answer since */
    WAIT_KEPT_ALIVE = 1 << 11, /* it watches outbound connections, and all were seen to be at rest */
    /* With WAIT_HOLDER_IS_PROCESS: `holder` is not the first thread, but the one that was last seen waiting
     * for requests on the other end, or on its listener. It may hand them to others. */
    WAIT_HOLDER_SERVES = 1 << 12,
    /* It may wake to look at the lock again, but goes on only once it has it: a Java monitor. */
    WAIT_NEVER_GIVES_UP = 1 << 13,
    /* Of a poll. Other flags may be missing: a socket was not looked up, or in a small set not found. */
    WAIT_PARTLY_UNKNOWN = 1 << 14,
    /* Of a poll, which need have no holder: a pipe, socket pair or pidfd leads to a known process. */
    WAIT_WATCHES_PROCESS = 1 << 15,
};

/* More flags of a wait, which say how it came about. */
enum {
    WAIT_LOCKED_AT_FORK = 1 << 16, /* the lock's owner is a thread of the process that this is a copy of */
    WAIT_OWNER_GONE = 1 << 17,     /* the lock names an owner that is no thread of the process */
    WAIT_RETRYING = 1 << 18,       /* a sleep after EAGAIN, while `holder` has locked an open file */
    WAIT_KIND_BY_NAME = 1 << 19,   /* only the names of the calling functions show that it is a lock */
    WAIT_LEFT_OPEN = 1 << 20,      /* a child has exited, and the pipe's other end is not a child's */
    WAIT_IN_BACKGROUND = 1 << 21,  /* stopped in a call on its terminal, whose foreground is another group */
    WAIT_FROZEN = 1 << 22,         /* stopped by the cgroup freezer */
    WAIT_IN_TRANSACTION =
        1 << 23,                 /* a database awaits its client's next statement, with a transaction open */
    WAIT_IN_STATEMENT = 1 << 24, /* it awaits more input for a statement, as in COPY */
    WAIT_AT_MEMORY_LIMIT = 1 << 25, /* its cgroup's limit makes it wait; a note says which */
    WAIT_AT_IO_LIMIT = 1 << 26,     /* for storage, while its cgroup moves as much as it may; likewise */
};

typedef enum {
    RESOURCE_UNTYPED, /* none, or from before there were types: see old_resource.h */
    RESOURCE_OTHER,   /* a file, a command, a variable... */
    RESOURCE_FUTEX,   /* of which only the address is known */
    RESOURCE_PIPE,
    RESOURCE_TCP, /* also several descriptors, if a TCP socket is among them */
    RESOURCE_UNIX,
    RESOURCE_UNKNOWN_SOCKET, /* it was not found, so its label does not tell it from others */
} ResourceType;

/* What a blocked thread waits on. Samples with the same cause share one. */
typedef struct {
    WaitId id;
    uint32_t kind;
    uint32_t flags;
    StringId syscall; /* none in a page fault */
    StringId wchan;
    StringId resource; /* a label to show and to compare, never to parse */
    ThreadId holder;
    StringId holder_state; /* of an outside holder: "running", "sleeping in nanosleep" */
    uint32_t resource_type;
    StringId peer; /* the commands at the other end of an anonymous pipe */
    /* The program's own name for the wait: "IO:WALSync". It is also the `resource` if there is no better. */
    StringId event;
    WaitId holder_wait; /* what an outside holder waited for meanwhile, if it has a name for that */
} WaitEvent;

typedef enum {
    SAMPLE_RUNNING, /* on a CPU or pushed off one; the scheduler's totals tell how much of each */
    SAMPLE_WOKEN,   /* its wait is over, but it has not had a CPU since; the stack is the wait's */
    SAMPLE_BLOCKED,
    SAMPLE_GONE, /* it exited or called exec, or sampling paused: no time passes until its next sample */
    SAMPLE_STATE_COUNT,
} SampleState;

enum {
    SAMPLE_IN_USER = 1 << 0, /* where perf found a running thread; neither is set when that is unknown */
    SAMPLE_IN_KERNEL = 1 << 1,
    SAMPLE_NEVER_SLEPT = 1 << 2, /* it did not block at any time since its previous sample */
    SAMPLE_THROTTLED = 1 << 3,   /* its cgroup hit the CPU quota since its previous sample */
    SAMPLE_WAIT_MISSED = 1 << 4, /* it woke before its wait could be read: `wait` is none, or only the call */
    SAMPLE_SLEEPS_COUNTED = 1 << 5, /* `sleeps` is known */
    SAMPLE_WAITS_TIMED = 1 << 6,    /* so is `missed_waits` */
    SAMPLE_READS_COUNTED = 1 << 7,  /* and `read_bytes` */
};

/* One look at one thread. A thread's time begins at its first sample. A blocked thread that does not run gets
 * no further samples: its last one holds up to `still_ns` of the next, or to the last PROGRESS or END. */
typedef struct {
    ThreadId thread;
    uint64_t time_ns;
    uint32_t state;
    uint32_t flags;
    StackId stack; /* none if it could not be taken */
    StackId kernel_stack;
    WaitId wait;       /* as observed; early recordings may hold a guess for a thread that had woken */
    uint64_t still_ns; /* for this long after its previous sample, the thread stayed in that sample's wait */
    /* What the scheduler added since the previous sample. It books time late, at a switch or a timer tick, so
     * one delta may exceed its interval; sums over many samples are exact. */
    uint64_t running_ns;
    uint64_t runnable_ns;
    /* The kernel's own coarse split of running time, for when perf cannot tell. Use only as a ratio. */
    uint64_t user_ns;
    uint64_t system_ns;
    /* How many waits began since the previous sample, this sample's own included. So 0 between two samples
     * in a wait means that it is the same one. Among many, one delta may be a little off; sums are exact. */
    uint32_t sleeps;
    uint64_t wait_ns; /* the whole length of the previous sample's wait, if it is over and was timed */
    WaitLengths missed_waits; /* those that began and ended since the previous sample */
    uint64_t read_bytes;      /* from storage, since the thread was last seen waiting for it */
} SampleEvent;

enum {
    PROGRESS_WHOLE_COMMAND = 1 << 0, /* in END: the target was launched, and ran to its end */
};

typedef enum {
    ENDED_UNKNOWN, /* in early recordings, and in a part that was cut from one that went on */
    ENDED_BY_DURATION,
    ENDED_BY_COMMAND_EXIT,
    ENDED_BY_TARGET_EXIT, /* of every process that was profiled */
    ENDED_BY_USER,        /* at the terminal */
    ENDED_BY_SIGNAL,
    ENDED_BY_COUNT,
} EndedBy;

/* Running totals, sent every second and as END. No later sample is older than the previous PROGRESS. */
typedef struct {
    uint64_t time_ns;
    uint64_t paused_ns; /* part of `time_ns` */
    uint64_t ticks;
    uint64_t stops;
    uint64_t disturbed_calls; /* system calls that a stop cut short, failed or restarted with a new timeout */
    uint32_t flags;
    /* Under --max-cpu a tick may visit a part of the threads, and counts as that part in `ticks`. Here it
     * counts as one. 0 in early recordings. */
    uint64_t all_ticks;
    uint64_t busy_ns;  /* for which the machine's CPUs were not idle, in sum; 0 if unknown */
    uint64_t steal_ns; /* the part of that in which a hypervisor ran something else */
    uint32_t ended_by; /* in END; one that a reader does not know is ENDED_UNKNOWN */
} ProgressEvent;

/* Something the reader of a report must know, as one sentence with the cause and the fix. */
typedef struct {
    const char *text;
} NoteEvent;

enum {
    COUNTER_USER_ONLY = 1 << 0, /* what happened in the kernel could not be counted */
};

/* A perf event that is counted beside the time. */
typedef struct {
    CounterId id;
    const char *name; /* perf's: "page-faults" */
    uint32_t flags;
} CounterEvent;

/* So many of a counter's events happened in one place. A counter's COUNTs add up to what the kernel counted.
 * They may come late, and their threads need not be those of the samples, though PID and TID are. */
typedef struct {
    CounterId counter;
    ThreadId thread;
    StackId kernel_stack;
    StackId stack; /* none for events that no sample can carry */
    uint64_t count;
    uint64_t time_ns;
} CountEvent;

/* How well a counter worked since its previous COVERAGE. */
typedef struct {
    CounterId counter;
    uint32_t lost_samples;
    uint64_t time_ns;
    uint64_t enabled_ns; /* summed over threads, while they ran */
    uint64_t counted_ns; /* less if it had to share the hardware; the COUNTs are then scaled up */
} CoverageEvent;

typedef enum {
    CPU_USER,
    CPU_KERNEL,
    CPU_HARD_IRQ,
    CPU_SOFT_IRQ,
    CPU_STEAL,  /* the hypervisor ran something else */
    CPU_IOWAIT, /* idle, while a thread that last ran on it waits for a disk */
    CPU_IDLE,
    CPU_USE_COUNT,
} CpuUse;

/* What one CPU did in the `length_ns` up to `time_ns`. The kernel counts coarsely, so the uses add up to that
 * length only roughly. */
typedef struct {
    uint32_t number;
    uint64_t time_ns;
    uint64_t length_ns;
    uint64_t use_ns[CPU_USE_COUNT];
} CpuEvent;

typedef enum {
    BACKLOG_NONE,        /* the process was looked at, and nothing was pending */
    BACKLOG_REPLIES,     /* connections that await one upstream, as in WAIT_AWAITS_REPLY */
    BACKLOG_ACCEPTS,     /* connections in a listener's queue */
    BACKLOG_UNREAD,      /* accepted connections with bytes that nobody has read */
    BACKLOG_UNANSWERED,  /* accepted connections whose last bytes were read, and not answered since */
    BACKLOG_UNSENT,      /* connections with data that Nagle's algorithm or a cork holds back */
    BACKLOG_WINDOW,      /* connections with data for a peer that does not read */
    BACKLOG_RETRANSMITS, /* connections that are sending data, or a SYN, again */
    BACKLOG_TYPE_COUNT,
} BacklogType;

/* What one look found pending on a process's sockets, whether or not a thread was blocked on them. It stands
 * for the `length_ns` up to `time_ns`. A look gives one for each type and resource, all with the same times,
 * or else one BACKLOG_NONE. They may come late. */
typedef struct {
    ProcessId process;
    uint32_t type;     /* one that a reader does not know is passed over */
    StringId resource; /* as in a wait: the upstream, or the listener of accepted connections */
    ThreadId holder;   /* the first thread of the one local process at the other end */
    uint64_t count;
    uint32_t limit;     /* of BACKLOG_ACCEPTS: the backlog of listen(). A full queue holds one more. */
    uint64_t oldest_ns; /* how long the oldest had been pending, at least; 0 if unknown */
    uint64_t time_ns;
    uint64_t length_ns;
} BacklogEvent;

typedef enum {
    WAKER_UNSEEN, /* wake-ups could not be watched */
    WAKER_THREAD,
    WAKER_TIMER, /* from here on, interrupts */
    WAKER_DISK,
    WAKER_NETWORK,
    WAKER_INTERRUPT,
    WAKER_SOURCE_COUNT,
} WakerSource;

/* The end of a wait that a sample has shown. Only some waits get one, and it may come late. */
typedef struct {
    ThreadId thread;    /* that waited */
    StackId wait_stack; /* as in that sample */
    uint32_t source;    /* one that a reader does not know is passed over */
    ThreadId waker;     /* of WAKER_THREAD; none if it is outside the recorder's view */
    StackId stack;      /* the waker's, if it is profiled */
    StringId remedy;    /* of WAKER_UNSEEN: what would show the waker, as in "run as root" */
    uint64_t time_ns;
    uint64_t waited_ns; /* since that sample */
} WakeupEvent;

enum {
    TASKS_INTERNAL = 1 << 0,     /* the runtime's own */
    TASKS_AWAIT_OTHERS = 1 << 1, /* they wait for other tasks to end */
};

/* Suspended tasks, such as goroutines, that one look at a process found in one place. It stands for the
 * `length_ns` up to `time_ns`. A look gives one for each place and wait, all with the same times, or else one
 * with a count of 0. Their time is no thread's. They may come late. */
typedef struct {
    ProcessId process;
    StringId language;
    StackId stack;
    StackId creator; /* the statement that started them, without its callers */
    WaitId wait;     /* its `event` is the runtime's word for it: "chan receive" */
    uint32_t flags;
    uint64_t count;
    uint64_t seen;      /* how many were read; if that is fewer, `count` is an estimate */
    uint64_t newcomers; /* that were not in this place at the previous look; 0 if unknown */
    uint64_t time_ns;
    uint64_t length_ns;
} TasksEvent;

typedef enum {
    EVENT_START = 1,
    EVENT_STRING,
    EVENT_MODULE,
    EVENT_FRAME,
    EVENT_STACK,
    EVENT_PROCESS,
    EVENT_THREAD,
    EVENT_WAIT,
    EVENT_SAMPLE,
    EVENT_PROGRESS,
    EVENT_NOTE,
    EVENT_END,
    EVENT_LOOP,
    EVENT_COUNTER,
    EVENT_COUNT,
    EVENT_COVERAGE,
    EVENT_CPU,
    EVENT_BACKLOG,
    EVENT_WAKEUP,
    EVENT_TASKS,
} EventType;

typedef struct {
    EventType type;
    union {
        StartEvent start;
        StringEvent string;
        ModuleEvent module;
        FrameEvent frame;
        StackEvent stack;
        ProcessEvent process;
        ThreadEvent thread;
        WaitEvent wait;
        SampleEvent sample;
        ProgressEvent progress; /* also of EVENT_END */
        NoteEvent note;
        LoopEvent loop;
        CounterEvent counter;
        CountEvent count;
        CoverageEvent coverage;
        CpuEvent cpu;
        BacklogEvent backlog;
        WakeupEvent wakeup;
        TasksEvent tasks;
    };
} Event;

/* Embed it as a struct's first member. A sink may trust the rules above: the reader checks them. */
typedef struct EventSink EventSink;
struct EventSink {
    /* False if the sink has failed and wants no more; its owner knows why. */
    bool (*accept)(EventSink *sink, const Event *event);
};
