/* One thing that is counted: one row of the result. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TAP_KERNEL,
    TAP_USER,
    TAP_SYSCALL,
    TAP_TRACEPOINT,
} TapKind;

typedef struct {
    char *name; /* as a probe: "syscall:read" */
    TapKind kind;
    bool is_named;     /* outright, not by a wildcard */
    GPtrArray *places; /* where a function is entered, in the syntax of dynamic_events */
    uint64_t event_id; /* its trace event; for a function, 0 until it is planted */
    char *filter;      /* picks it out if the event is shared, else NULL */
} Tap;

/* An empty array that owns its taps. */
GPtrArray *taps_new(void);

/* Adds one, and takes the name. */
Tap *taps_add(GPtrArray *taps, TapKind kind, char *name);
