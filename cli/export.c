/* `wallprof export`: a recording in another tool's format. */
#include "analysis/export/formats.h"
#include "analysis/render/views.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/message.h"
#include "recording/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPTION_FORMAT = 0x100,
};

typedef struct {
    const char *recording_path;
    const char *output_path; /* NULL for standard output */
    const Format *format;
    Filter *filter;
} Request;

static G_NORETURN void refuse_format(const struct argp_state *state, const char *name)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Format *format = formats; format->name; format++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", format->name);
    if (name)
        message_usage(state, "unknown format '%s'; the formats are %s", name, names->str);
    message_usage(state, "choose a --format: %s", names->str);
}

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other_path, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void check_request(const struct argp_state *state, const Request *request)
{
    if (!request->format)
        refuse_format(state, NULL);
    if (request->format->binary && !request->output_path && isatty(STDOUT_FILENO))
        message_usage(state, "%s is a binary format: give -o FILE or redirect it", request->format->name);
    if (request->output_path && is_same_file(request->output_path, request->recording_path))
        message_usage(state, "%s is the recording itself: give -o another file", request->output_path);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    Request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = request->filter;
        return 0;
    case OPTION_FORMAT:
        request->format = format_find(argument);
        if (!request->format)
            refuse_format(state, argument);
        return 0;
    case 'o':
        request->output_path = g_str_equal(argument, "-") ? NULL : argument;
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num)
            message_usage(state, "unexpected argument '%s': give one recording", argument);
        request->recording_path = argument;
        return 0;
    case ARGP_KEY_END:
        check_request(state, request);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void parse_arguments(int argc, char **argv, Request *request)
{
    static const struct argp_option options[] = {
        {"format", OPTION_FORMAT, "FORMAT", .doc = "What to write"},
        {"output", 'o', "OUT", .doc = "Where to write it (default: standard output)"},
        {0},
    };
    g_autoptr(GString) doc =
        g_string_new("Convert FILE (default: " DEFAULT_RECORDING ") for another viewer.\vFormats:");
    for (const Format *format = formats; format->name; format++)
        g_string_append_printf(doc, "\n  %-12s%s", format->name, format->summary);
    const struct argp_child children[] = {{.argp = &filters_parser}, {0}};
    const struct argp parser = {options, parse_option, "[FILE] --format FORMAT", doc->str,
                                .children = children};
    message_parse_arguments(&parser, argc, argv, request);
}

static int write_file(const char *path, const Format *format, const Query *query)
{
    FILE *out = fopen(path, "we");
    if (out) {
        format->write(out, query);
        bool failed = ferror(out);
        if (fclose(out) == 0 && !failed)
            return EXIT_SUCCESS;
    }
    message_print("cannot write %s: %s; give -o another path", path, g_strerror(errno));
    return EXIT_FAILURE;
}

int command_export(int argc, char **argv)
{
    g_auto(Filter) filter = {0};
    Request request = {.recording_path = DEFAULT_RECORDING, .filter = &filter};
    parse_arguments(argc, argv, &request);

    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = profile_new();
    if (!reader_read_file(request.recording_path, profile_sink(profile), &error))
        return message_error(error);
    g_autoptr(Query) query = query_new(profile, &filter);
    if (!filters_explain_empty(query) && profile_early_end(profile))
        message_print("%s", profile_early_end(profile));
    if (request.output_path)
        return write_file(request.output_path, request.format, query);
    request.format->write(stdout, query);
    return message_finish_output(EXIT_SUCCESS);
}
