#include "analysis/query/quality.h"

#include "analysis/model/ranking.h"

#include <math.h>

#define SOLE_PLACE_SHARE 0.9

/* Threads move together, so only ticks count as independent. One that visits a part of the threads counts as
 * far as it finds one of those that the shares are of. */
static double count_observations(const Query *query)
{
    const ProgressEvent *progress = &query->profile->progress;
    double threads = share_of(times_wall(query_active_times(query)), query_sampled_ns(query));
    double ticks =
        MAX(MIN((double)progress->ticks * threads, (double)progress->all_ticks), (double)progress->ticks);
    uint64_t end_ns = profile_end_ns(query->profile);
    return ticks * share_of(query_sampled_ns(query), end_ns - MIN(progress->paused_ns, end_ns));
}

/* A share is least certain at one half. */
double quality_sampling_error(const Query *query)
{
    double observations = count_observations(query);
    return observations >= 1 ? 1.96 * 0.5 / sqrt(observations) : 1;
}

/* A tick holds up the thread whose CPU it takes, and others run into their wait for that one. The scheduler
 * still has each thread's total, so this matters only where a second place has a part of it. */
static uint64_t confusable_waits_ns(const Query *query, const ThreadTotal *thread)
{
    g_auto(Ranking) places = {0};
    for (guint i = 0; i < thread->rows->len; i++) {
        const Row *row = thread->rows->pdata[i];
        WaitCount waits = row_waits(row);
        if ((double)waits.told_ns < BRIEF_WAIT_NS * waits.count && query_counts_as_active(query, thread, row))
            ranking_add(&places, row->stack, times_wall(row->times));
    }
    return share_of(ranking_at(&places, 0).weight, places.total) < SOLE_PLACE_SHARE ? places.total : 0;
}

Quality quality_of(const Query *query)
{
    const ProgressEvent *progress = &query->profile->progress;
    uint64_t unpaused_ns = progress->time_ns - MIN(progress->paused_ns, progress->time_ns);
    Quality quality = {.rate_hz = share_of(progress->ticks, unpaused_ns) * NS_PER_S};

    uint64_t complete_ns = 0;
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = query->rows->pdata[i];
        quality.samples += row->samples;
        if (thread_is_kernel(row->thread) || (row->stack && !row->stack->truncated))
            complete_ns += times_wall(row->times);
    }
    quality.complete_stacks = share_of(complete_ns, times_wall(query->times));
    quality.sampling_error = quality_sampling_error(query);

    /* The scheduler books stolen time nowhere, and it delays the ticks. Half of a late tick's gap goes to
     * each side. */
    quality.steal_share = MIN(share_of(progress->steal_ns, progress->busy_ns), 1);
    Times times = query_active_times(query);
    quality.steal_error =
        quality.steal_share * share_of(times.running_ns + times.runnable_ns, times_wall(times)) / 2;

    uint64_t brief_ns = 0;
    for (guint i = 0; i < query->threads->len; i++)
        brief_ns += confusable_waits_ns(query, query->threads->pdata[i]);
    quality.brief_share = share_of(brief_ns, times_wall(times));
    return quality;
}
