/* The arguments shared by the commands that read recordings. */
#pragma once

#include "analysis/query/filter.h"

#include <argp.h>

typedef struct {
    bool takes_two;
    const char *paths[2]; /* the first is the default recording unless one is given */
    Filter filter;
    const char *output_path; /* NULL for standard output */
} InputOptions;

void input_options_clear(InputOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(InputOptions, input_options_clear)

/* Child parsers, whose input is an InputOptions. The first has the recordings and the filters; the second
 * adds -o. */
extern const struct argp input_parser;
extern const struct argp input_output_parser;
