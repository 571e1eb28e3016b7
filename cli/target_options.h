/* The options that choose what to sample and how, shared by every command that samples. */
#pragma once

#include "sampler/targets.h"

#include <argp.h>

typedef struct {
    SamplerOptions sampler;
    GArray *pids; /* pid_t */
    GPtrArray *names;
    char **command;   /* NULL unless one is to be launched */
    bool is_optional; /* the command has something else to work on */
} TargetOptions;

TargetOptions target_options_init(void);
void target_options_clear(TargetOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TargetOptions, target_options_clear)

/* Child parsers, whose input is a TargetOptions. The first has -p, -n and how stacks are taken; the second
 * adds -F, -d and a command to launch. */
extern const struct argp attach_parser;
extern const struct argp timed_parser;

/* Finds the processes that -p and -n name, and describes the targets. */
bool target_options_resolve(const TargetOptions *options, Targets *targets, GError **error);
