#include "analysis/tables/backlogs.h"

typedef struct {
    bool is_kept;
    uint64_t watched_ns;
    uint64_t watched_until_ns;
} WatchedProcess;

typedef struct {
    struct {
        const Process *process;
        uintptr_t type;
        const char *resource;
    } key;
    Backlog backlog; /* its means and shares are sums over nanoseconds until the end */
    bool has_several_holders;
} BacklogSum;

static void add_sample(Registry *sums, const BacklogSample *sample, uint64_t overlap_ns)
{
    BacklogSum *sum =
        registry_item(sums, &(BacklogSum){.key = {sample->process, sample->type, sample->resource}});
    Backlog *backlog = &sum->backlog;
    backlog->mean_count += (double)sample->count * (double)overlap_ns;
    backlog->share += (double)overlap_ns;
    if (sample->type == BACKLOG_ACCEPTS && sample->count > sample->limit)
        backlog->full_share += (double)overlap_ns;
    backlog->most_count = MAX(backlog->most_count, sample->count);
    backlog->limit = MAX(backlog->limit, sample->limit);
    backlog->longest_ns = MAX(backlog->longest_ns, sample->oldest_ns);
    sum->has_several_holders |=
        backlog->holder && sample->holder && backlog->holder->process != sample->holder->process;
    backlog->holder = sample->holder ?: backlog->holder;
}

static Backlog finish(const BacklogSum *sum, uint64_t watched_ns)
{
    Backlog backlog = sum->backlog;
    backlog.process = sum->key.process;
    backlog.type = sum->key.type;
    backlog.resource = sum->key.resource;
    backlog.holder = sum->has_several_holders ? NULL : backlog.holder;
    backlog.watched_ns = watched_ns;
    backlog.mean_count /= (double)watched_ns;
    backlog.share = MIN(backlog.share / (double)watched_ns, 1);
    backlog.full_share = MIN(backlog.full_share / (double)watched_ns, 1);
    return backlog;
}

/* By ProcessId. */
static WatchedProcess *list_processes(const Query *query)
{
    WatchedProcess *processes = g_new0(WatchedProcess, query->profile->processes->len + 1);
    for (guint i = 0; i < query->profile->threads->len; i++) {
        const Thread *thread = query->profile->threads->pdata[i];
        processes[thread->process->id].is_kept |= filter_keeps_thread(query->filter, thread);
    }
    return processes;
}

static int compare_means(const void *left, const void *right)
{
    const Backlog *a = left, *b = right;
    return (a->mean_count < b->mean_count) - (a->mean_count > b->mean_count);
}

GArray *backlogs_of(const Query *query)
{
    g_autofree WatchedProcess *processes = list_processes(query);
    g_autoptr(Registry) sums = REGISTRY_OF(BacklogSum);
    for (guint i = 0; i < query->profile->backlogs->len; i++) {
        const BacklogSample *sample = &g_array_index(query->profile->backlogs, BacklogSample, i);
        WatchedProcess *process = &processes[sample->process->id];
        Range range = {sample->time_ns - MIN(sample->length_ns, sample->time_ns), sample->time_ns};
        uint64_t overlap_ns = range_length(range_intersect(range, query->range));
        if (!overlap_ns || !process->is_kept)
            continue;
        /* The samples of one look share their time, which counts once. */
        if (sample->time_ns > process->watched_until_ns)
            process->watched_ns += overlap_ns;
        process->watched_until_ns = MAX(process->watched_until_ns, sample->time_ns);
        add_sample(sums, sample, overlap_ns);
    }

    GArray *backlogs = g_array_new(FALSE, FALSE, sizeof(Backlog));
    for (guint i = 0; i < registry_size(sums); i++) {
        const BacklogSum *sum = registry_at(sums, i);
        Backlog backlog = finish(sum, processes[sum->key.process->id].watched_ns);
        g_array_append_val(backlogs, backlog);
    }
    g_array_sort(backlogs, compare_means);
    return backlogs;
}

const Backlog *backlogs_find(const GArray *backlogs, const Process *process, BacklogType type)
{
    for (guint i = 0; i < backlogs->len; i++) {
        const Backlog *backlog = &g_array_index(backlogs, Backlog, i);
        if (backlog->process == process && backlog->type == type)
            return backlog;
    }
    return NULL;
}

const char *backlog_type_name(BacklogType type)
{
    static const char *const names[BACKLOG_TYPE_COUNT] = {
        [BACKLOG_NONE] = "none",     [BACKLOG_REPLIES] = "replies",         [BACKLOG_ACCEPTS] = "accepts",
        [BACKLOG_UNREAD] = "unread", [BACKLOG_UNANSWERED] = "unanswered",   [BACKLOG_UNSENT] = "unsent",
        [BACKLOG_WINDOW] = "window", [BACKLOG_RETRANSMITS] = "retransmits",
    };
    return names[type];
}
