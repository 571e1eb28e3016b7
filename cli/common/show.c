#include "cli/common/show.h"

#include "analysis/render/event_totals.h"
#include "analysis/render/heading.h"
#include "cli/common/filters.h"
#include "cli/common/message.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    DEFAULT_WIDTH = 80,
    LEAST_WIDTH = 40,
    MOST_WIDTH = 10000,
};

enum {
    KEY_JSON = 0x300,
    KEY_IDLE,
    KEY_RULES,
    KEY_NATIVE,
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    ShowOptions *options = state->input;
    switch (key) {
    case KEY_JSON:
        options->json = true;
        return 0;
    case KEY_IDLE:
        options->filter.idle = filters_parse_idle(state, argument) == IDLE_SHOW ? IDLE_SHOW : IDLE_FOLD;
        return 0;
    case KEY_RULES:
        filters_parse_rules(state, argument, &options->filter.rules);
        return 0;
    case KEY_NATIVE:
        options->filter.native = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp show_parser = {
    .parser = parse_option,
    .options =
        (const struct argp_option[]){
            {"json", KEY_JSON, .doc = "Print JSON"},
            {"idle", KEY_IDLE, "show|hide",
             .doc = "Whether to show in full the threads that only wait for work"},
            {"rules", KEY_RULES, "FILE", .doc = RULES_DOC},
            {"native", KEY_NATIVE, .doc = NATIVE_DOC},
            {0},
        },
};

Profile *show_profile_new(const Filter *filter, bool for_people)
{
    Profile *profile = profile_new();
    profile->hides_machinery = for_people && !filter->native;
    return profile;
}

Page show_page(void)
{
    return show_page_on(stdout);
}

Page show_page_on(FILE *out)
{
    bool terminal = isatty(fileno(out));
    if (out != stdout && !terminal)
        return (Page){.out = out, .width = SHOW_FILE_WIDTH};
    guint64 columns = 0;
    struct winsize size;
    if (!g_ascii_string_to_unsigned(g_getenv("COLUMNS") ?: "", 10, 1, MOST_WIDTH, &columns, NULL) && terminal)
        columns = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_WIDTH;
    return (Page){
        .out = out,
        .width = columns ? MAX((int)columns, LEAST_WIDTH) : SHOW_FILE_WIDTH,
        .cuts = columns > 0,
        .colour = terminal && !*(g_getenv("NO_COLOR") ?: "") && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
}

void show_view(FILE *out, const Profile *profile, const Filter *filter, const ViewChoice *choice)
{
    g_autoptr(Query) query = query_new(profile, filter);
    View chosen = view_for_query(choice->view, query);
    bool empty = filters_explain_empty(query);
    g_autoptr(GPtrArray) unmatched = filter->rules ? user_rules_unmatched(filter->rules, profile) : NULL;
    for (guint i = 0; unmatched && i < unmatched->len; i++)
        message_print(
            "the rule for '%s' matches nothing here; `--view waits` and `--view threads` show the names",
            (const char *)unmatched->pdata[i]);
    Page page = show_page_on(out);
    if (choice->json) {
        g_autoptr(json_object) document = chosen.json(query, &choice->options);
        json_set_early_end(document, profile);
        json_print(out, document);
    } else if (!empty) {
        early_end_print(&page, profile);
        chosen.print(&page, query, &choice->options);
    } else if (!filter->event && !filter_is_set(filter)) {
        event_totals_print(&page, query); /* a command too short to be sampled has still been counted */
    }
}

int show_summary(const Profile *profile, const char *recording_path, ShowOptions show)
{
    const ViewOptions options = {.recording_path = recording_path, .min_share = DEFAULT_MIN_SHARE};
    show_view(stdout, profile, &show.filter,
              &(ViewChoice){.view = view_find("summary"), .options = options, .json = show.json});
    return message_finish_output(EXIT_SUCCESS);
}

int show_stacks(const Profile *profile, ShowOptions show)
{
    static const View snapshot = {.print = snapshot_print, .json = snapshot_json};
    show_view(stdout, profile, &show.filter, &(ViewChoice){.view = &snapshot, .json = show.json});
    return message_finish_output(EXIT_SUCCESS);
}
