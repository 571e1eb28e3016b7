/* A thread in a ptrace stop. It goes on when the guard leaves scope. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t tid; /* 0 if it did not stop */
    enum {
        STOPPED_BY_US,
        STOPPED_BY_JOB_CONTROL,
        STOPPED_AT_SIGNAL,
        STOPPED_AT_SYSCALL,
    } reason;
    int signal; /* that it was about to receive */
    const atomic_bool *cancelled;
} Stopped;

/* For a thread that has been seized. Blocks until it stops, or a signal arrives with `cancelled` set. */
Stopped stopped_by_interrupt(pid_t tid, const atomic_bool *cancelled);

/* Lets it take its signal and go on until it enters or leaves a system call, or stops for another reason. */
bool stopped_advance(Stopped *stopped);

/* False if it was not stopped, or has been killed meanwhile. */
bool stopped_resume(Stopped *stopped);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stopped, stopped_resume)
