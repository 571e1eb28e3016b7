/* Samples every thread of some processes, running or blocked, and pushes what it sees into a sink. */
#pragma once

#include "base/fd.h"
#include "recording/event.h"
#include "sampler/counters/kinds.h"
#include "sampler/launch.h"
#include "sampler/service/cgroup_set.h"
#include "unwind/symbols/name_server.h"

#include <glib.h>
#include <sys/types.h>

enum {
    SAMPLER_MAX_RATE_HZ = 10000
};

typedef struct {
    uint32_t rate_hz;       /* 0 takes two looks, a few milliseconds apart */
    uint64_t duration_ns;   /* 0 for no limit */
    uint64_t segment_ns;    /* how often to cut a segment, as event.h describes; 0 for never */
    double max_cpu_percent; /* of one CPU, for wallprof itself; 0 for no limit */
    uint32_t free_samples;  /* that are taken before that applies */
    uint32_t least_rate_hz; /* of ticks, which the limit does not go below; may be 0 */
    StopMode stop_mode;
    bool use_perf;
    bool finds_wakers;
    bool follow_children;
    bool awaits_daemons; /* goes on after a launched command has exited, while its descendants live */
    bool use_debuginfod;
    bool records_arguments;
    bool ignores_runtimes; /* reads nothing of an interpreter's or a database's own data */
    bool risks_freeze;     /* of freeze_bug.h */
    CounterChoice counters;
    NameServer *name_server; /* NULL parses symbols and DWARF in this process */
} SamplerOptions;

typedef struct {
    GArray *pids;        /* pid_t, of processes that targets.h has checked or launch.h has started */
    bool is_launched;    /* the one process is our child */
    bool adopts_orphans; /* every child of wallprof descends from that process */
    bool whole_system;   /* every process that /proc shows; `pids` then holds only a launched command */
    CgroupSet *cgroups;  /* NULL, or whatever is in these now or later, and nothing else */
    const GPtrArray *followed_names; /* NULL, or also the processes that get one of these names later */
    char *description;
} Targets;

typedef enum {
    SAMPLER_TIME_UP,
    SAMPLER_TARGET_EXITED,
    SAMPLER_INTERRUPTED, /* at the terminal, so a launched command has had the signal too */
    SAMPLER_SIGNALLED,
    SAMPLER_SINK_FAILED,
} SamplerEnd;

typedef enum {
    SAMPLER_PAUSE,          /* lets go of every thread; the time is left out of the profile */
    SAMPLER_RESUME,         /* undoes one pause: they nest */
    SAMPLER_CHECK_CHILDREN, /* reaps orphans, and ends the run if the launched command has exited */
    SAMPLER_CUT_SEGMENT,    /* at the next PROGRESS, however short the segment is */
    SAMPLER_FINISH,         /* ends the run with SAMPLER_SIGNALLED */
    SAMPLER_INTERRUPT,      /* ends it with SAMPLER_INTERRUPTED */
} SamplerCommand;

typedef struct Sampler Sampler;

/* Raises the process's limits, so fork a command before this. */
Sampler *sampler_new(const SamplerOptions *options);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/* Starts a prepared command, with its events counted from the first, and makes it the target. */
bool sampler_launch(Sampler *sampler, Launch *launch, Targets *targets, GError **error);

/* Takes the first tick. The sink is called on another thread. Call this once, then sampler_run until it
 * returns false, then sampler_end, all on one thread. */
void sampler_start(Sampler *sampler, const Targets *targets, EventSink *sink);

/* Samples until `input`, which may be -1, can be read. False when the run is over. */
bool sampler_run(Sampler *sampler, Fd input);

/* The sink has had END by the time this returns. */
SamplerEnd sampler_end(Sampler *sampler);

/* From any thread. Returns once the command is carried out, or the run has ended. Another thread's command
 * wakes a sampler that has no `input`; else it waits for the next tick. */
void sampler_send(Sampler *sampler, SamplerCommand command);
