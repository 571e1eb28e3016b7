/* `wallprof export`: a recording in another tool's format. */
#include "analysis/export/formats.h"
#include "analysis/render/views/views.h"
#include "base/out_file.h"
#include "cli/common/command.h"
#include "cli/common/fatal.h"
#include "cli/common/filters.h"
#include "cli/common/input_options.h"
#include "cli/common/message.h"
#include "cli/common/show.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    OPTION_FORMAT = 0x100,
};

typedef struct {
    InputOptions *input;
    const Format *format;
} ExportRequest;

static _Noreturn void refuse_format(const struct argp_state *state, const char *name)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Format *format = formats; format->name; format++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", format->name);
    if (name)
        message_usage(state, "unknown format '%s'; the formats are %s", name, names->str);
    message_usage(state, "choose a --format: %s", names->str);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    ExportRequest *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = request->input;
        return 0;
    case OPTION_FORMAT:
        request->format = format_find(argument);
        if (!request->format)
            refuse_format(state, argument);
        return 0;
    case ARGP_KEY_END:
        if (!request->format)
            refuse_format(state, NULL);
        if (request->format->needs_time && request->input->filter.event)
            message_usage(
                state,
                "%s is built on a timeline, so it cannot show --event; use speedscope, pprof or folded",
                request->format->name);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void parse_arguments(int argc, char **argv, ExportRequest *request)
{
    static const struct argp_option options[] = {
        {"format", OPTION_FORMAT, "FORMAT", .doc = "What to write"},
        {0},
    };
    g_autoptr(GString) doc =
        g_string_new("Convert FILE (default: " DEFAULT_RECORDING ") for another viewer.\vFormats:");
    for (const Format *format = formats; format->name; format++)
        g_string_append_printf(doc, "\n  %-12s%s", format->name, format->summary);
    g_string_append(doc, "\n\nExamples:\n"
                         "  wallprof export --format html -o profile.html\n"
                         "  wallprof export build.data --format folded --state blocked");
    const struct argp_child children[] = {{.argp = &input_output_parser}, {0}};
    const struct argp parser = {options, parse_option, "[FILE] --format FORMAT", doc->str,
                                .children = children};
    message_parse_arguments(&parser, argc, argv, request);
}

static int write_export(const ExportRequest *request, const Query *query)
{
    g_autoptr(GError) error = NULL;
    g_auto(OutFile) out = {0};
    g_auto(FatalDraft) draft = fatal_discard_draft(&out);
    if (!out_file_open(&out, request->input->output_path, &error))
        return message_error(error);
    if (request->format->binary && isatty(fileno(out.stream))) {
        message_print("%s is a binary format, not for a terminal; give -o FILE or redirect it",
                      request->format->name);
        return EXIT_USAGE;
    }
    request->format->write(out.stream, query);
    return out_file_commit(&out, &error) ? EXIT_SUCCESS : message_error(error);
}

int command_export(int argc, char **argv)
{
    g_auto(InputOptions) input = {0};
    ExportRequest request = {.input = &input};
    parse_arguments(argc, argv, &request);

    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = show_profile_new(&input.filter, request.format->write == html_write);
    if (!filters_read_profile(&input.filter, input.paths[0], profile, &error))
        return message_error(error);
    g_autoptr(Query) query = query_new(profile, &input.filter);
    if (!filters_explain_empty(query) && profile->early_end)
        message_print("%s", profile->early_end);
    return write_export(&request, query);
}
