/* What is pending on sockets, which for an event loop is all that shows of its requests. */
#include "analysis/findings/sources.h"
#include "analysis/idle/pending.h"

/* From when a backlog matters. */
static const struct {
    double share;
    double mean_count;
    uint64_t longest_ns;
} thresholds[BACKLOG_TYPE_COUNT] = {
    [BACKLOG_REPLIES] = {0.5, 1.5, 0},
    [BACKLOG_ACCEPTS] = {0.6, 0.9, 0},
    [BACKLOG_UNREAD] = {0.6, 0.9, STALE_NS / 10},
    [BACKLOG_UNANSWERED] = {0.6, 0.9, 2 * STALE_NS},
    [BACKLOG_UNSENT] = {0.3, 0.3, 0},
    [BACKLOG_WINDOW] = {0.6, 0.6, 0},
    [BACKLOG_RETRANSMITS] = {0.3, 0.3, 0},
};

#define FULL_SHARE 0.25

/* The processes of a forking server share one accept queue, but each has its own connections. */
static Backlog with_its_like(const GArray *backlogs, guint first)
{
    Backlog sum = g_array_index(backlogs, Backlog, first);
    for (guint i = first + 1; sum.type != BACKLOG_ACCEPTS && i < backlogs->len; i++) {
        const Backlog *other = &g_array_index(backlogs, Backlog, i);
        if (other->type != sum.type || other->resource != sum.resource ||
            other->process->name != sum.process->name)
            continue;
        sum.mean_count += other->mean_count;
        sum.share = MAX(sum.share, other->share);
        sum.longest_ns = MAX(sum.longest_ns, other->longest_ns);
    }
    return sum;
}

/* A short-lived child inherits its parent's listener, and is seen with the same queue. */
static double weight_of(Backlog backlog)
{
    return backlog.mean_count * (double)backlog.watched_ns;
}

Backlog findings_backlog(const Findings *findings, BacklogType type)
{
    Backlog largest = {0};
    for (guint i = 0; i < findings->backlogs->len; i++) {
        if (g_array_index(findings->backlogs, Backlog, i).type != type)
            continue;
        Backlog backlog = with_its_like(findings->backlogs, i);
        bool matters =
            backlog.full_share >= FULL_SHARE ||
            (backlog.share >= thresholds[type].share && backlog.mean_count >= thresholds[type].mean_count &&
             backlog.longest_ns >= thresholds[type].longest_ns);
        if (matters && weight_of(backlog) > weight_of(largest))
            largest = backlog;
    }
    return largest;
}

/* The longest wait of the process on that socket, or else just its first thread. */
static Row row_of(const Findings *findings, const Backlog *backlog)
{
    for (guint i = 0; i < findings->waits->len; i++) {
        const Row *row = ((const Group *)findings->waits->pdata[i])->typical;
        if (row->thread->process->name == backlog->process->name && row->wait->resource == backlog->resource)
            return *row;
    }
    return (Row){.thread = backlog->process->threads->len ? backlog->process->threads->pdata[0] : NULL};
}

void findings_add_this_backlog(Findings *findings, Backlog backlog)
{
    BacklogType type = backlog.type;
    for (guint i = 0; i < findings->list->len; i++) {
        const Finding *said = &g_array_index(findings->list, Finding, i);
        bool is_same_wait =
            type == BACKLOG_REPLIES && said->row.wait && said->row.wait->resource == backlog.resource;
        if (is_same_wait || (said->type == FINDING_BACKLOG && said->backlog.type == type))
            return;
    }
    uint64_t whole_ns = query_sampled_ns(findings->query);
    findings_add(findings, (Finding){
                               FINDING_BACKLOG,
                               .ns = (uint64_t)(backlog.share * (double)whole_ns),
                               .whole_ns = whole_ns,
                               .row = row_of(findings, &backlog),
                               .backlog = backlog,
                               .is_unexplained = !findings->list->len,
                           });
}

void findings_add_backlog(Findings *findings, BacklogType type)
{
    Backlog backlog = findings_backlog(findings, type);
    if (backlog.process)
        findings_add_this_backlog(findings, backlog);
}
