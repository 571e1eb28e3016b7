/* `wallprof report`: one view of a recording. */
#include "cli/common/command.h"
#include "cli/common/filters.h"
#include "cli/common/input_options.h"
#include "cli/common/message.h"
#include "cli/common/show.h"

enum {
    OPTION_VIEW = 0x100,
    OPTION_JSON,
    OPTION_MIN_PERCENT,
    OPTION_KERNEL,
    OPTION_SOURCE_DIR,
};

typedef struct {
    const View *view;
    ViewOptions options;
    bool json;
    InputOptions *input;
    GPtrArray *source_directories;
} ReportRequest;

static const View *parse_view(const struct argp_state *state, const char *name)
{
    const View *found = view_find(name);
    if (found)
        return found;
    g_autoptr(GString) names = g_string_new(NULL);
    for (const View *view = views; view->name; view++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", view->name);
    message_usage(state, "unknown view '%s'; the views are %s", name, names->str);
}

static double parse_percent(const struct argp_state *state, const char *text)
{
    char *end;
    double percent = g_ascii_strtod(text, &end);
    if (end == text || *end || !(percent >= 0 && percent <= 100))
        message_usage(state, "--min-percent takes a number from 0 to 100, not '%s'", text);
    return percent / 100;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    ReportRequest *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = request->input;
        return 0;
    case OPTION_VIEW:
        request->view = parse_view(state, argument);
        return 0;
    case OPTION_JSON:
        request->json = true;
        return 0;
    case OPTION_MIN_PERCENT:
        request->options.min_share = parse_percent(state, argument);
        return 0;
    case OPTION_KERNEL:
        request->options.kernel = true;
        return 0;
    case OPTION_SOURCE_DIR:
        if (!g_file_test(argument, G_FILE_TEST_IS_DIR))
            message_usage(state, "--source-dir takes a folder, and '%s' is not one", argument);
        g_ptr_array_add(request->source_directories, argument);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void parse_arguments(int argc, char **argv, ReportRequest *request)
{
    static const struct argp_option options[] = {
        {"view", OPTION_VIEW, "VIEW", .doc = "What to show (default: summary)"},
        {"json", OPTION_JSON, .doc = "Write JSON"},
        {"min-percent", OPTION_MIN_PERCENT, "PERCENT", .doc = "Leave out smaller rows (default: 0.5)"},
        {"kernel", OPTION_KERNEL, .doc = "In tree, callers and flat, follow stacks into the kernel"},
        {"source-dir", OPTION_SOURCE_DIR, "DIR",
         .doc = "Look for sources here, whoever may read them; may be repeated"},
        {0},
    };
    g_autoptr(GString) doc =
        g_string_new("Show where the time went in FILE (default: " DEFAULT_RECORDING ").\vViews:");
    for (const View *view = views; view->name; view++)
        g_string_append_printf(doc, "\n  %-11s%s", view->name, view->summary);
    g_string_append(doc, "\n\nExamples:\n"
                         "  wallprof report --view waits\n"
                         "  wallprof report --view callers --focus fdatasync\n"
                         "  wallprof report build.data --view tree --state running --from 5 --to 10");
    const struct argp_child children[] = {{.argp = &input_parser}, {0}};
    const struct argp parser = {options, parse_option, "[FILE]", doc->str, .children = children};
    message_parse_arguments(&parser, argc, argv, request);
}

int command_report(int argc, char **argv)
{
    g_auto(InputOptions) input = {0};
    g_autoptr(GPtrArray) source_directories = g_ptr_array_new();
    ReportRequest request = {
        .view = &views[0],
        .options = {.min_share = DEFAULT_MIN_SHARE},
        .input = &input,
        .source_directories = source_directories,
    };
    parse_arguments(argc, argv, &request);
    request.options.recording_path = input.paths[0];
    g_ptr_array_add(source_directories, NULL);
    request.options.source_directories = (char **)source_directories->pdata;

    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = show_profile_new(&input.filter, !request.json);
    if (!filters_read_profile(&input.filter, input.paths[0], profile, &error))
        return message_error(error);
    return show_view(profile, &input.filter, request.view, &request.options, request.json);
}
