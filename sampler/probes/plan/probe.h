/* One thing that is counted: one row of the result. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PROBE_KERNEL,
    PROBE_USER,
    PROBE_SYSCALL,
    PROBE_TRACEPOINT,
} ProbeKind;

typedef struct {
    char *name; /* as a probe: "syscall:read" */
    ProbeKind kind;
    bool is_named;     /* outright, not by a wildcard */
    GPtrArray *places; /* where a function is entered, in the syntax of dynamic_events */
    uint64_t event_id; /* its trace event; for a function, 0 until it is installed */
    char *filter;      /* picks it out if the event is shared, else NULL */
} Probe;

/* An empty array that owns its probes. */
GPtrArray *probes_new(void);

/* Adds one, and takes the name. */
Probe *probes_add(GPtrArray *probes, ProbeKind kind, char *name);
