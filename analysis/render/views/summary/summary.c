/* The first screen: the findings, then the heaviest entries of each section, as many as fit. */
#include "analysis/render/causes.h"
#include "analysis/render/event_totals.h"
#include "analysis/render/findings_print.h"
#include "analysis/render/heading.h"
#include "analysis/render/remarks.h"
#include "analysis/render/views/idle_lines.h"
#include "analysis/render/views/next_steps.h"
#include "analysis/render/views/stalls_view.h"
#include "analysis/render/views/summary/body.h"
#include "analysis/render/views/summary/fit.h"
#include "analysis/render/views/tasks_view.h"
#include "analysis/render/views/views.h"
#include "analysis/tables/system.h"

enum {
    SCREEN_LINES = 23, /* one more is the shell's prompt */
    LEAST_BODY_LINES = 6,
    DEADLOCK_MEMBERS = 5,
};

static void footer_print(Page *page, const Summary *summary)
{
    launchers_line_print(page, summary->query);
    background_line_print(page, summary->query);
    idle_line_print(page, summary->query);
    page_blank(page);
    quality_print(page, summary->query);
    unnamed_code_print(page, summary->query);
    notes_print(page, summary->query->profile);
    next_steps_print(page, summary->options->recording_path, NULL);
}

static int body_lines(const Page *page, const Summary *summary)
{
    Page footer = page_trial(page);
    footer_print(&footer, summary);
    int room = SCREEN_LINES - page->lines;
    return MAX(room - footer.lines, MIN(room, LEAST_BODY_LINES));
}

static StallMention opening_print(Page *page, const Query *query)
{
    g_autoptr(Findings) findings = findings_of(query);
    if (!findings_settle_cpu(findings))
        run_queue_print(page, query);
    if (findings->list->len && !system_is_subject(query))
        page_blank(page);
    findings_print(page, findings);
    return stall_mention_after(findings);
}

void summary_print(Page *page, const Query *query, const ViewOptions *options)
{
    if (system_is_subject(query))
        title_print(page, query);
    else
        heading_print(page, query);
    event_totals_print(page, query);
    stall_mention_print(page, opening_print(page, query));
    deadlocks_print(page, query, DEADLOCK_MEMBERS);
    page_blank(page);
    if (!system_is_subject(query))
        tasks_brief_print(page, query);
    g_auto(Summary) summary = summary_new(query, options);
    summary_fit(&summary, page, body_lines(page, &summary));
    summary_body_print(page, &summary);
    footer_print(page, &summary);
}
