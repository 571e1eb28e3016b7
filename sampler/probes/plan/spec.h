/* The syntax of a PROBE on the command line. */
#pragma once

#include "sampler/probes/plan/probe.h"

typedef struct {
    ProbeKind kind;
    const char *text;    /* all of it */
    const char *pattern; /* its end: a function, a system call or GROUP:NAME */
    const char *path;    /* of user:PATH:FUNCTION, not ended by a NUL; else NULL */
    size_t path_length;
} ProbeSpec;

#define PROBE_FORMS                                                                                          \
    "kernel:FUNCTION, user:FUNCTION, user:PATH:FUNCTION, syscall:NAME or tracepoint:GROUP:NAME"

/* By ProbeKind, such as "kernel:". Ends with NULL. */
extern const char *const probe_prefixes[];

/* False if it has none of the forms. The result points into `text`. */
bool probe_spec_parse(const char *text, ProbeSpec *spec);
