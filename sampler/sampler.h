/* Samples every thread of some processes, running or blocked, and pushes what it sees into a sink. */
#pragma once

#include "recording/event.h"
#include "sampler/counters/kinds.h"
#include "sampler/launch.h"
#include "sampler/signals.h"

#include <glib.h>
#include <sys/types.h>

enum {
    SAMPLER_MAX_RATE_HZ = 10000
};

typedef struct {
    uint32_t rate_hz;         /* 0 takes two looks, a few milliseconds apart */
    uint64_t duration_ns;     /* 0 for no limit */
    uint64_t forget_every_ns; /* 0 for never; else the sink must have `forget` */
    StopMode stop_mode;
    bool use_perf;
    bool follow_children;
    bool use_debuginfod;
    bool risks_freeze; /* of freeze_bug.h */
    CounterChoice counters;
} SamplerOptions;

typedef struct {
    GArray *pids;        /* pid_t, of processes that targets.h has checked or launch.h has started */
    bool is_launched;    /* the recording ends when the one process does */
    bool adopts_orphans; /* every child of wallprof descends from that process */
    bool whole_system;   /* every process that /proc shows; `pids` then holds only a launched command */
    char *description;
} Targets;

typedef enum {
    SAMPLER_TIME_UP,
    SAMPLER_TARGET_EXITED,
    SAMPLER_INTERRUPTED, /* at the terminal, so a launched command has had the signal too */
    SAMPLER_SIGNALLED,
    SAMPLER_SINK_FAILED,
} SamplerEnd;

typedef struct Sampler Sampler;

/* Takes over the process's signals, for good: SIGINT, SIGTERM and SIGHUP end the run, and SIGUSR1 pauses and
 * resumes it. It also raises the limit on descriptors. So fork a command before this, and start threads
 * after. */
Sampler *sampler_new(const SamplerOptions *options);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/* Starts a prepared command, with its events counted from the first, and makes it the target. */
bool sampler_launch(Sampler *sampler, Launch *launch, Targets *targets, GError **error);

/* The sink is called on another thread, and has had END by the time this returns. Call it once. */
SamplerEnd sampler_run(Sampler *sampler, const Targets *targets, EventSink *sink);

/* For a caller that reads the signals itself while sampler_run has another thread. It gets their descriptor,
 * and the sampler then hears only what sampler_relay tells it. -1 and errno on failure. */
Fd sampler_yield_signals(Sampler *sampler);

/* Returns once the sampler has acted on it. False if the run is over. */
bool sampler_relay(Sampler *sampler, SignalMeaning meaning);
