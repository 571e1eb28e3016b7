/* The options that choose what to sample and how, shared by every command that samples. */
#pragma once

#include "sampler/targets.h"

#include <argp.h>

typedef struct {
    SamplerOptions sampler;
    GArray *pids; /* pid_t */
    GPtrArray *names;
    GArray *cgroups; /* CgroupChoice */
    bool follows;    /* --follow */
    bool whole_system;
    bool has_stop_mode;      /* --stop was given */
    bool has_rate;           /* -F */
    char **command;          /* NULL unless one is to be launched */
    const char *output_path; /* NULL if there is to be no recording */
    bool is_optional;        /* the command has something else to work on */
    bool is_lasting;         /* it may run for weeks, so its default budget is smaller */
} TargetOptions;

TargetOptions target_options_init(void);
void target_options_clear(TargetOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TargetOptions, target_options_clear)

/* Child parsers, whose input is a TargetOptions. The first has the targets that run already and how stacks
 * are taken; the second adds -o, -F, -d and a command to launch. */
extern const struct argp attach_parser;
extern const struct argp timed_parser;

/* The same for a command that takes no samples: just the target, and -d. */
extern const struct argp unsampled_parser;

/* In nanoseconds. A bad value is a usage error. */
uint64_t target_options_parse_seconds(const char *option, const char *text, const struct argp_state *state);

/* Whether a target other than a command was given. */
bool target_options_attaches(const TargetOptions *options);

/* Finds the processes that the options name, and describes the targets. */
bool target_options_resolve(const TargetOptions *options, Targets *targets, GError **error);
