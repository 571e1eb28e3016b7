#include "analysis/render/views/summary/sections.h"

#include "analysis/render/views/idle_lines.h"
#include "analysis/render/words.h"
#include "analysis/tables/digest.h"

/* From this share of the time, waiting for a CPU is named in a title. */
#define RUNNABLE_SHARE 0.1

static void offer(Summary *summary, SectionKind kind, Group *group)
{
    SummarySection *section = &summary->sections[kind];
    section->total_ns += times_wall(group->times);
    section->total_count++;
    /* However much else goes on, it does not make an uninterruptible wait small. */
    uint64_t whole_ns = kind == SECTION_UNINTERRUPTIBLE
                            ? MIN(range_length(summary->query->range), times_wall(summary->active))
                            : times_wall(summary->active);
    if (section->candidates->len < SECTION_CANDIDATES &&
        share_of(times_wall(group->times), whole_ns) >= summary->options->min_share)
        g_ptr_array_add(section->candidates, group);
}

static void offer_waits(Summary *summary)
{
    const Query *query = summary->query;
    for (guint i = 0; i < summary->waits.uninterruptible->len; i++)
        offer(summary, SECTION_UNINTERRUPTIBLE, summary->waits.uninterruptible->pdata[i]);
    for (guint i = 0; i < summary->waits.others->len; i++) {
        Group *group = summary->waits.others->pdata[i];
        if (group->typical->role == ROLE_PARKED && query->filter->idle != IDLE_SHOW)
            offer(summary, SECTION_PARKED, group);
        else if (group->typical->role == ROLE_ACTIVE || !query_folds_idle(query))
            offer(summary, SECTION_WAITS, group);
        else if (group->typical->role == ROLE_DELEGATING && !row_is_launching(group->typical))
            offer(summary, SECTION_DELEGATED, group);
    }
}

static void find_holdings(Summary *summary)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++)
        g_ptr_array_extend(candidates, summary->sections[kind].candidates, NULL, NULL);
    g_autoptr(Holders) holders = holders_new(summary->query, candidates);
    for (SummarySection *section = summary->sections; section < summary->sections + SECTION_COUNT; section++)
        for (guint i = 0; i < section->candidates->len; i++)
            g_ptr_array_add(section->holdings, holders_explain(holders, section->candidates->pdata[i]));
}

static SummarySection section_new(const char *title, const Query *query, uint64_t whole_ns)
{
    return (SummarySection){
        .title = title,
        .style = {query, whole_ns, .brief = true},
        .candidates = g_ptr_array_new(),
        .holdings = g_ptr_array_new_with_free_func((GDestroyNotify)holding_free),
    };
}

Summary summary_new(const Query *query, const ViewOptions *options)
{
    Times active = query_active_times(query);
    uint64_t whole_ns = times_wall(active);
    bool starved = share_of(active.runnable_ns, whole_ns) >= RUNNABLE_SHARE;
    Summary summary = {
        .query = query,
        .options = options,
        .active = active,
        .sections =
            {
                section_new(UNINTERRUPTIBLE_TITLE, query, whole_ns),
                section_new(system_is_subject(query) ? OTHER_WAITS_TITLE : "Where it waits", query, whole_ns),
                section_new(starved ? "Where it computes or waits for a CPU" : "Where it computes", query,
                            whole_ns),
                section_new(PARKED_TITLE, query, 0),
                section_new("Where it waits for its own threads and children", query, 0),
            },
    };
    summary.rows = digest_copy(query->rows, &summary.storage);
    summary.waits = system_sort_waits(query, summary.rows);
    summary.hot_spots = groups_of_hot_spots(summary.rows);
    summary.sections[SECTION_DELEGATED].hides_holders = true;
    offer_waits(&summary);
    for (guint i = 0; i < summary.hot_spots->len; i++)
        offer(&summary, SECTION_WORK, summary.hot_spots->pdata[i]);
    find_holdings(&summary);
    return summary;
}

void summary_clear(Summary *summary)
{
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        g_ptr_array_unref(summary->sections[kind].candidates);
        g_ptr_array_unref(summary->sections[kind].holdings);
    }
    sorted_waits_clear(&summary->waits);
    g_ptr_array_unref(summary->hot_spots);
    g_ptr_array_unref(summary->rows);
    arena_clear(&summary->storage);
}

uint64_t section_entry_ns(const SummarySection *section, guint index)
{
    return index < section->candidates->len
               ? times_wall(((const Group *)section->candidates->pdata[index])->times)
               : 0;
}

bool summary_runs_children(const Summary *summary)
{
    const GPtrArray *delegated = summary->sections[SECTION_DELEGATED].candidates;
    return delegated->len && ((const Group *)delegated->pdata[0])->typical->wait->kind == WAIT_CHILD;
}

bool summary_mostly_waits(const Summary *summary)
{
    return summary->sections[SECTION_WAITS].total_ns >= summary->sections[SECTION_WORK].total_ns;
}
