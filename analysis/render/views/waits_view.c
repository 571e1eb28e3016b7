/* Every wait, longest first, with its whole stack and chain of holders. */
#include "analysis/render/causes.h"
#include "analysis/render/entries.h"
#include "analysis/render/heading.h"
#include "analysis/render/views/idle_lines.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"
#include "analysis/tables/system.h"

void waits_print(Page *page, const Query *query, const ViewOptions *options)
{
    heading_print(page, query);
    deadlocks_print(page, query, G_MAXUINT);

    uint64_t whole_ns = times_wall(query_active_times(query));
    g_autoptr(GPtrArray) groups = groups_of_waits(query->rows, MERGE_RESOURCES);
    system_put_uninterruptible_first(query, groups);
    g_autoptr(Holders) holders = holders_new(query, groups);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    EntryStyle style = {.query = query};
    guint small = 0;
    uint64_t small_ns = 0;
    for (guint i = 0; i < groups->len; i++) {
        Group *group = groups->pdata[i];
        if (query_folds(query, group->typical))
            continue;
        if (share_of(times_wall(group->times), whole_ns) < options->min_share) {
            small++;
            small_ns += times_wall(group->times);
            continue;
        }
        g_ptr_array_add(shown, group);
        entry_style_make_room(&style, group);
    }
    for (guint i = 0; i < shown->len; i++) {
        const Group *group = shown->pdata[i];
        style.whole_ns = group->typical->role == ROLE_ACTIVE || !query_folds_idle(query) ? whole_ns : 0;
        g_autoptr(Holding) holding = holders_explain(holders, group);
        page_blank(page);
        wait_entry_print(page, group, holding, style);
    }

    page_blank(page);
    if (!groups->len)
        page_line(page, "It was never seen waiting.");
    if (small)
        page_line(page, "%s in %s (--min-percent 0)", duration_text(small_ns).text,
                  count_text(small, "smaller wait").text);
    idle_line_print(page, query);
}
