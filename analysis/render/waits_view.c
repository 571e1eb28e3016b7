#include "analysis/frames.h"
#include "analysis/render/heading.h"
#include "analysis/render/views.h"
#include "analysis/render/words.h"
#include "analysis/waits.h"

void waits_print(Page *page, const Query *query, const ViewOptions *options)
{
    heading_print(page, query);
    uint64_t whole_ns = times_wall(query_active_times(query));
    g_autoptr(GPtrArray) groups = waits_group(query, WAITS_BY_SITE);
    for (guint i = 0; i < groups->len; i++) {
        const WaitGroup *group = groups->pdata[i];
        uint64_t wall_ns = times_wall(group->times);
        if (share_of(wall_ns, whole_ns) < options->min_share || (group->idle && query_folds_idle(query)))
            continue;
        g_auto(Ranking) resources = wait_group_resources(group);
        g_auto(Ranking) kernel = wait_group_kernel_waits(group);
        page_line(page, "%7s %4s  %s  %s %s", duration_text(wall_ns).text,
                  percent_text(wall_ns, whole_ns).text, wait_kind_name(group->kind), group->syscall,
                  (const char *)ranking_at(&resources, 0).key ?: "");
        g_autofree char *chain =
            call_chain_text(page, stack_own_code(group->stack), UINT32_MAX, page->width - 14);
        page_line(page, "%14s%s", "", chain);
        if (ranking_size(&kernel))
            page_line(page, "%14sin the kernel: %s", "", (const char *)ranking_at(&kernel, 0).key);
    }
}
