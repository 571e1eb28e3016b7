/* libuv's pool has a fixed size, four unless it is told otherwise, and its queue cannot be seen. */
#include "analysis/findings/sources.h"
#include "analysis/idle/node.h"

#define FULL_SHARE 0.5

static bool is_pool_thread(const ThreadTotal *total)
{
    for (guint i = 0; i < total->rows->len; i++) {
        const Row *row = total->rows->pdata[i];
        if (row->stack && !row->stack->truncated && is_in_libuv_pool(total->thread, row->stack))
            return true;
    }
    return false;
}

/* The threads may all have been free at different times, so `ns` is the least for which none was. */
static Finding pool_of(const Findings *findings, const Process *process)
{
    uint64_t whole_ns = query_sampled_ns(findings->query), free_ns = 0;
    Finding pool = {.type = FINDING_LIBUV_POOL, .whole_ns = whole_ns};
    for (guint i = 0; i < process->threads->len; i++) {
        const ThreadTotal *total = g_hash_table_lookup(findings->totals, process->threads->pdata[i]);
        if (!total || !is_pool_thread(total))
            continue;
        pool.count++;
        free_ns += whole_ns - MIN(whole_ns, total->role_ns[ROLE_ACTIVE]);
    }
    pool.ns = whole_ns - MIN(whole_ns, free_ns);
    return pool;
}

void findings_add_libuv_pool(Findings *findings, const RootCause *cause)
{
    const Row *row = root_cause_row(cause);
    if (findings->query->filter->thread || findings_find(findings, FINDING_LIBUV_POOL) ||
        !is_in_libuv_pool(row->thread, row->stack))
        return;
    Finding pool = pool_of(findings, row->thread->process);
    pool.row = *row;
    if (pool.count > 0 && (double)pool.ns >= FULL_SHARE * (double)pool.whole_ns)
        findings_add(findings, pool);
}
