#include "analysis/tables/backlogs.h"

#include "analysis/idle/pending.h"
#include "analysis/tables/watched_processes.h"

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
    if (sample->oldest_ns >= SLOW_REQUEST_NS / 2)
        backlog->aged_share += (double)overlap_ns;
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
    backlog.aged_share = MIN(backlog.aged_share / (double)watched_ns, 1);
    return backlog;
}

static int compare_means(const void *left, const void *right)
{
    const Backlog *a = left, *b = right;
    return (a->mean_count < b->mean_count) - (a->mean_count > b->mean_count);
}

GArray *backlogs_of(const Query *query)
{
    g_autofree WatchedProcess *processes = watched_processes_new(query);
    g_autoptr(Registry) sums = REGISTRY_OF(BacklogSum);
    for (guint i = 0; i < query->profile->backlogs->len; i++) {
        const BacklogSample *sample = &g_array_index(query->profile->backlogs, BacklogSample, i);
        WatchedProcess *process = &processes[sample->process->id];
        uint64_t overlap_ns = watched_process_add(process, query, sample->time_ns, sample->length_ns);
        if (overlap_ns)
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

const char *backlog_type_name(BacklogType type)
{
    static const char *const names[BACKLOG_TYPE_COUNT] = {
        [BACKLOG_NONE] = "none",     [BACKLOG_REPLIES] = "replies",         [BACKLOG_ACCEPTS] = "accepts",
        [BACKLOG_UNREAD] = "unread", [BACKLOG_UNANSWERED] = "unanswered",   [BACKLOG_UNSENT] = "unsent",
        [BACKLOG_WINDOW] = "window", [BACKLOG_RETRANSMITS] = "retransmits",
    };
    return names[type];
}
