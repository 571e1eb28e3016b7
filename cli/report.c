/* `wallprof report`: one view of a recording. */
#include "cli/common/command.h"
#include "cli/common/filters.h"
#include "cli/common/input_options.h"
#include "cli/common/message.h"
#include "cli/common/show.h"

#include <stdlib.h>

typedef struct {
    ViewChoice *choice;
    InputOptions *input;
} ReportRequest;

static error_t connect_children(int key, G_GNUC_UNUSED char *argument, struct argp_state *state)
{
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    ReportRequest *request = state->input;
    state->child_inputs[0] = request->choice;
    state->child_inputs[1] = request->input;
    return 0;
}

static void parse_arguments(int argc, char **argv, ReportRequest *request)
{
    g_autoptr(GString) doc =
        g_string_new("Show where the time went in FILE (default: " DEFAULT_RECORDING ").\vViews:");
    for (const View *view = views; view->name; view++)
        g_string_append_printf(doc, "\n  %-11s%s", view->name, view->summary);
    g_string_append(doc, "\n\nExamples:\n"
                         "  wallprof report --view waits\n"
                         "  wallprof report --view callers --focus fdatasync\n"
                         "  wallprof report build.data --view tree --state running --from 5 --to 10");
    const struct argp_child children[] = {{.argp = &view_choice_parser}, {.argp = &input_parser}, {0}};
    const struct argp parser = {
        .parser = connect_children, .args_doc = "[FILE]", .doc = doc->str, .children = children};
    message_parse_arguments(&parser, argc, argv, request);
}

int command_report(int argc, char **argv)
{
    g_auto(InputOptions) input = {0};
    g_auto(ViewChoice) choice = view_choice_init();
    parse_arguments(argc, argv, &(ReportRequest){.choice = &choice, .input = &input});
    choice.options.recording_path = input.paths[0];

    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = show_profile_new(&input.filter, !choice.json);
    if (!filters_read_profile(&input.filter, input.paths[0], profile, &error))
        return message_error(error);
    show_view(stdout, profile, &input.filter, &choice);
    return message_finish_output(EXIT_SUCCESS);
}
