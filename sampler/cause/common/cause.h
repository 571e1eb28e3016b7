/* From a blocked thread to the kind of its wait, the resource and the holder. It only reads: it never stops,
 * signals or connects to anything. What it cannot know it leaves empty.
 *
 * The work has two halves, so that the tick never waits for a search. `cause_find` and `cause_refresh` run on
 * the tick and read what will not last. `cause_complete` runs later, on another thread, and may be slow. */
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
} Waiter;

typedef struct CauseDetail CauseDetail;

typedef struct {
    WaitKind kind;
    uint32_t flags;         /* event.h's WAIT_ flags */
    char *resource;         /* NULL if unknown */
    bool resource_is_vague; /* "tcp socket": it does not tell this one from others */
    ModuleAddress variable; /* of a lock or condition in a module: its name is better than `resource` */
    pid_t holder_pid;       /* 0 if unknown; in wallprof's PID namespace */
    pid_t holder_tid;
    char *holder_name;   /* both are for a holder that turns out not to be profiled */
    char *holder_state;  /* "running", "sleeping in nanosleep" */
    const char *note;    /* for the user, on what could not be found out; a constant, or NULL */
    CauseDetail *detail; /* private: what refreshing and completing need */
} Cause;

void cause_clear(Cause *cause);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cause, cause_clear)

/* A deep copy, to hand to the other thread. */
Cause cause_copy(const Cause *cause);

/* The caches of both halves. Each half may run on one thread. */
typedef struct CauseFinder CauseFinder;
CauseFinder *cause_finder_new(void);
void cause_finder_free(CauseFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CauseFinder, cause_finder_free)

/* Some tens of microseconds, and within a budget some hundreds for a new socket. The answer holds only if the
 * thread has not run meanwhile; the caller checks. */
Cause cause_find(CauseFinder *finder, const Waiter *waiter);

/* For every tick on which the thread has not run: a lock can change hands, and a child can exec, without
 * waking it. True if `cause` should be completed and recorded again. Free for a cause that cannot change. */
bool cause_refresh(CauseFinder *finder, const Waiter *waiter, Cause *cause, uint64_t now_ns);

void cause_complete(CauseFinder *finder, Cause *cause);
