/* The ends of the chains of waits, each with the time of all who waited behind it. */
#include "analysis/render/views/causes_view.h"

#include "analysis/render/heading.h"
#include "analysis/render/phrases.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"

enum {
    INDENT = 14,
    HOT_SPOTS = 3,
};

static void computing_print(Page *page, const RootCause *cause, EntryStyle style)
{
    const Group *group = cause->group;
    g_auto(Ranking) pids = rows_rank(group->rows, row_pid);
    g_autoptr(GString) who = g_string_new(NULL);
    if (ranking_size(&pids) > 1)
        g_string_printf(who, "%u x %s", ranking_size(&pids), group->typical->thread->process->name);
    else
        phrase_process(who, group->typical->thread->process);
    page_line(page, BOLD "%7s" PLAIN " %4s  " CYAN "computing" PLAIN "  %s",
              duration_text(times_wall(group->times)).text,
              percent_text(times_wall(group->times), style.whole_ns).text, who->str);
    style.bare = true;
    for (guint i = 0; i < MIN(cause->hot_spots->len, HOT_SPOTS); i++)
        if (!i || share_of(times_wall(((const Group *)cause->hot_spots->pdata[i])->times), style.whole_ns) >=
                      DEFAULT_MIN_SHARE)
            hot_spot_print(page, cause->hot_spots->pdata[i], style);
}

void root_cause_print(Page *page, const RootCause *cause, EntryStyle style)
{
    const Wait *held = group_holder(cause->group);
    uint64_t ns = times_wall(cause->group->times);
    if (cause->hot_spot)
        computing_print(page, cause, style);
    else
        wait_entry_print(page, cause->group, NULL, style);
    if (held) {
        g_autofree char *holder = thread_text(held->holder);
        page_line(page, "%*sthe chain ends before %s%s%s", INDENT, "", holder,
                  *held->holder_state ? ", " : "", held->holder_state);
    }
    if (share_of(ns - MIN(ns, cause->own_ns), style.whole_ns) >= DEFAULT_MIN_SHARE)
        page_line(page, "%*s%s is its own time, and %s that of others who waited behind it", INDENT, "",
                  duration_text(cause->own_ns).text, duration_text(ns - cause->own_ns).text);
}

const char *root_causes_whole_text(const RootCauses *causes)
{
    return causes->of_elapsed ? "the command's elapsed time"
                              : "the time in which threads worked or were held up";
}

void causes_print(Page *page, const Query *query, const ViewOptions *options)
{
    g_autoptr(RootCauses) causes = root_causes_of(query);
    title_print(page, query);
    page_line(page, "  100%% is %s: %s", duration_text(causes->whole_ns).text,
              root_causes_whole_text(causes));
    page_blank(page);
    uint64_t rest_ns = causes->whole_ns;
    EntryStyle style = {.query = query, .whole_ns = causes->whole_ns, .brief = true, .is_charged = true};
    guint shown = 0;
    for (; shown < causes->causes->len; shown++) {
        const Group *group = g_array_index(causes->causes, RootCause, shown).group;
        if (share_of(times_wall(group->times), causes->whole_ns) < options->min_share)
            break;
        entry_style_make_room(&style, group);
        rest_ns -= times_wall(group->times);
    }
    for (guint i = 0; i < shown; i++)
        root_cause_print(page, &g_array_index(causes->causes, RootCause, i), style);
    if (!causes->causes->len)
        page_line(page, "No thread worked or was held up.");
    if (shown < causes->causes->len)
        page_line(page, DIM "%7s %4s  and %s (--min-percent 0)", duration_text(rest_ns).text,
                  percent_text(rest_ns, causes->whole_ns).text,
                  count_text(causes->causes->len - shown, "more place").text);
}

json_object *causes_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    g_autoptr(RootCauses) causes = root_causes_of(query);
    g_autoptr(JsonFrames) frames = json_frames_new();
    json_object *document = json_object_new_object();
    json_set(document, "of_elapsed", json_object_new_boolean(causes->of_elapsed));
    json_object *array = json_set(document, "causes", json_object_new_array());
    for (guint i = 0; i < causes->causes->len; i++) {
        const RootCause *cause = &g_array_index(causes->causes, RootCause, i);
        const Row *row = root_cause_row(cause);
        g_auto(Ranking) resources = rows_rank(cause->group->rows, row_resource);
        json_object *object = json_append(array, json_object_new_object());
        json_set_seconds(object, "seconds", times_wall(cause->group->times));
        json_set_seconds(object, "own_s", cause->own_ns);
        json_set_text(object, "kind", row->wait ? wait_kind_name(row->wait->kind) : "computing");
        json_set_text(object, "role", role_name(row->role));
        json_set_thread(object, row->thread);
        json_set_text(object, "resource", ranking_at(&resources, 0).key);
        json_set_stack(object, "stack", row->stack, frames);
    }
    return document;
}
