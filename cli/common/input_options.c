#include "cli/common/input_options.h"

#include "analysis/render/views/views.h"
#include "base/out_file.h"
#include "cli/common/filters.h"
#include "cli/common/message.h"

static guint path_count(const InputOptions *options)
{
    return options->takes_two ? 2 : 1;
}

void input_options_clear(InputOptions *options)
{
    filter_clear(&options->filter);
}

static error_t parse_input_option(int key, char *argument, struct argp_state *state)
{
    InputOptions *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->filter;
        options->paths[0] = DEFAULT_RECORDING;
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num >= path_count(options))
            message_usage(state, "unexpected argument '%s': give %s", argument,
                          options->takes_two ? "two recordings" : "one recording");
        options->paths[state->arg_num] = argument;
        return 0;
    case ARGP_KEY_END:
        if (options->takes_two && !options->paths[1])
            message_usage(state, "give two recordings, the earlier one first");
        if (options->takes_two && g_str_equal(options->paths[0], "-") && g_str_equal(options->paths[1], "-"))
            message_usage(state, "only one of the recordings can come from standard input");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp input_parser = {
    .parser = parse_input_option,
    .children = (const struct argp_child[]){{.argp = &filters_parser}, {0}},
};

static error_t parse_output_option(int key, char *argument, struct argp_state *state)
{
    InputOptions *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        return 0;
    case 'o':
        options->output_path = g_str_equal(argument, "-") ? NULL : argument;
        return 0;
    case ARGP_KEY_END:
        for (guint i = 0; i < path_count(options); i++)
            if (out_file_is(options->output_path, options->paths[i]))
                message_usage(state, "%s is %s: give -o another file", options->output_path,
                              options->takes_two ? "one of the recordings" : "the recording itself");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp input_output_parser = {
    .parser = parse_output_option,
    .children = (const struct argp_child[]){{.argp = &input_parser}, {0}},
    .options =
        (const struct argp_option[]){
            {"output", 'o', "OUT", .doc = "Where to write it (default: standard output)"},
            {0},
        },
};
