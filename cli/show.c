#include "cli/show.h"

#include "cli/filters.h"
#include "cli/message.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    DEFAULT_WIDTH = 80,
    LEAST_WIDTH = 40,
    MOST_WIDTH = 10000,
};

Page show_page(void)
{
    bool terminal = isatty(STDOUT_FILENO);
    guint64 columns = 0;
    struct winsize size;
    if (!g_ascii_string_to_unsigned(g_getenv("COLUMNS") ?: "", 10, 1, MOST_WIDTH, &columns, NULL) && terminal)
        columns = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_WIDTH;
    return (Page){
        .out = stdout,
        .width = columns ? MAX((int)columns, LEAST_WIDTH) : SHOW_FILE_WIDTH,
        .cuts = columns > 0,
        .colour = terminal && !*(g_getenv("NO_COLOR") ?: "") && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
}

int show_view(const Profile *profile, const Filter *filter, const View *view, const ViewOptions *options,
              bool json)
{
    g_autoptr(Query) query = query_new(profile, filter);
    bool empty = filters_explain_empty(query);
    if (json) {
        g_autoptr(json_object) document = view->json(query, options);
        json_print(stdout, document);
    } else if (!empty) {
        Page page = show_page();
        view->print(&page, query, options);
    }
    return message_finish_output(EXIT_SUCCESS);
}

int show_summary(const Profile *profile, const char *recording_path, bool json, bool show_idle)
{
    const Filter filter = {.idle = show_idle ? IDLE_SHOW : IDLE_FOLD};
    const ViewOptions options = {.recording_path = recording_path, .min_share = DEFAULT_MIN_SHARE};
    return show_view(profile, &filter, view_find("summary"), &options, json);
}

int show_stacks(const Profile *profile, bool json, bool show_idle)
{
    static const View snapshot = {.print = snapshot_print, .json = snapshot_json};
    const Filter filter = {.idle = show_idle ? IDLE_SHOW : IDLE_FOLD};
    return show_view(profile, &filter, &snapshot, &(ViewOptions){0}, json);
}
