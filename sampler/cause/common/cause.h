/* A blocked thread, and what it waits for. finder.h gets from the one to the other. */
#pragma once

#include "proc/parsers.h"
#include "recording/event.h"
#include "unwind/target/address_space.h"

typedef struct {
    pid_t pid;
    pid_t tid;
    char state;              /* as in /proc/PID/stat */
    const ProcSyscall *call; /* NULL if it cannot be read; a restart_syscall has its first number, if seen */
    const char *wchan;       /* NULL if unknown */
    AddressSpace *space;     /* NULL if the memory cannot be read */
    ScriptThread script_thread; /* if `space` has an interpreter */
} Waiter;

typedef struct CauseDetail CauseDetail;

typedef struct {
    WaitKind kind;
    uint32_t flags; /* event.h's WAIT_ flags */
    char *resource; /* NULL if unknown */
    ResourceType resource_type;
    char *peer;             /* as in WaitEvent, or NULL */
    const char *event;      /* likewise; a constant */
    ModuleAddress variable; /* of a lock or condition in a module: its name is better than `resource` */
    pid_t holder_pid;       /* 0 if unknown; in wallprof's PID namespace */
    pid_t holder_tid;
    char *holder_name; /* all three are for a holder that turns out not to be profiled */
    char *holder_title;
    char *holder_state;    /* "running", "sleeping in nanosleep" */
    const char *note;      /* for the user, on what could not be found out; a constant, or NULL */
    bool is_semaphore;     /* of the C library; an interpreter may have built something else on it */
    bool caller_may_retry; /* of a sleep: what its stack says, for completing it */
    CauseDetail *detail;   /* private: what refreshing and completing need */
} Cause;

void cause_clear(Cause *cause);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cause, cause_clear)

/* A deep copy, to hand to the other thread. */
Cause cause_copy(const Cause *cause);

typedef struct CauseFinder CauseFinder;
