#include "cli/common/view_choice.h"

#include "cli/common/message.h"

enum {
    OPTION_VIEW = 0x100,
    OPTION_JSON,
    OPTION_MIN_PERCENT,
    OPTION_KERNEL,
    OPTION_SOURCE_DIR,
};

ViewChoice view_choice_init(void)
{
    return (ViewChoice){
        .view = &views[0],
        .options = {.min_share = DEFAULT_MIN_SHARE},
        .source_directories = g_ptr_array_new(),
    };
}

void view_choice_clear(ViewChoice *choice)
{
    g_ptr_array_unref(choice->source_directories);
}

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
    ViewChoice *choice = state->input;
    switch (key) {
    case OPTION_VIEW:
        choice->view = parse_view(state, argument);
        return 0;
    case OPTION_JSON:
        choice->json = true;
        return 0;
    case OPTION_MIN_PERCENT:
        choice->options.min_share = parse_percent(state, argument);
        return 0;
    case OPTION_KERNEL:
        choice->options.kernel = true;
        return 0;
    case OPTION_SOURCE_DIR:
        if (!g_file_test(argument, G_FILE_TEST_IS_DIR))
            message_usage(state, "--source-dir takes a folder, and '%s' is not one", argument);
        g_ptr_array_add(choice->source_directories, argument);
        return 0;
    case ARGP_KEY_END:
        g_ptr_array_add(choice->source_directories, NULL);
        choice->options.source_directories = (char **)choice->source_directories->pdata;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"view", OPTION_VIEW, "VIEW", .doc = "What to show (default: summary)"},
    {"json", OPTION_JSON, .doc = "Write JSON"},
    {"min-percent", OPTION_MIN_PERCENT, "PERCENT", .doc = "Leave out smaller rows (default: 0.5)"},
    {"kernel", OPTION_KERNEL, .doc = "In tree, callers and flat, follow stacks into the kernel"},
    {"source-dir", OPTION_SOURCE_DIR, "DIR",
     .doc = "Look for moved sources here, and show them even if the program's user may not read them; may be "
            "repeated"},
    {0},
};

const struct argp view_choice_parser = {.options = options, .parser = parse_option};
