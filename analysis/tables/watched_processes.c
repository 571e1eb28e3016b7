#include "analysis/tables/watched_processes.h"

WatchedProcess *watched_processes_new(const Query *query)
{
    WatchedProcess *processes = g_new0(WatchedProcess, query->profile->processes->len + 1);
    for (guint i = 0; i < query->profile->threads->len; i++) {
        const Thread *thread = query->profile->threads->pdata[i];
        processes[thread->process->id].is_kept |= filter_keeps_thread(query->filter, thread);
    }
    return processes;
}

uint64_t watched_process_add(WatchedProcess *process, const Query *query, uint64_t time_ns,
                             uint64_t length_ns)
{
    Range range = {.begin_ns = time_ns - MIN(length_ns, time_ns), .end_ns = time_ns};
    uint64_t overlap_ns = process->is_kept ? range_length(range_intersect(range, query->range)) : 0;
    /* The samples of one look share their time, which counts once. */
    if (overlap_ns && time_ns > process->latest_ns) {
        process->watched_ns += overlap_ns;
        process->latest_ns = time_ns;
        process->looks++;
    }
    return overlap_ns;
}
