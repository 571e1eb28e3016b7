/* Whose calls are counted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const GArray *pids;  /* pid_t, of running processes to attach to */
    const char *command; /* NULL unless one is launched */
    pid_t command_pid;   /* held back from its exec */
    bool whole_system;
    bool follow_children;
} CountScope;

/* The processes in it now, without wallprof and whatever that has started. The caller frees. */
GArray *scope_running_processes(const CountScope *scope);
