/* Turns the PROBEs of a command line into probes. It changes nothing in the kernel. */
#pragma once

#include "sampler/probes/plan/code_files.h"
#include "sampler/probes/plan/probe.h"

enum {
    PLAN_MAX_PROBES = 512,
    PLAN_MAX_EVENTS = 128, /* the kernel takes some 50 ms to close each */
};

typedef struct {
    GPtrArray *probes;
    GPtrArray *notes; /* sentences for the user */
    Fd tracefs;
    CodeFiles *files;
} Plan;

/* `specs` holds ProbeSpec. */
Plan *plan_new(const GArray *specs, const PerfScope *scope, GError **error);

void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)
