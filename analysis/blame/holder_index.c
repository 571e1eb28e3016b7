#include "analysis/blame/holder_index.h"

struct HolderIndex {
    GHashTable *by_tid;
    GHashTable *by_pid;
};

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static void table_add(GHashTable *table, uint32_t id, Thread *thread)
{
    GPtrArray *threads = g_hash_table_lookup(table, GUINT_TO_POINTER(id));
    if (!threads) {
        threads = g_ptr_array_new();
        g_hash_table_insert(table, GUINT_TO_POINTER(id), threads);
    }
    g_ptr_array_add(threads, thread);
}

HolderIndex *holder_index_new(const Profile *profile)
{
    HolderIndex *index = g_new(HolderIndex, 1);
    *index = (HolderIndex){table_new(), table_new()};
    for (guint i = 0; i < profile->threads->len; i++) {
        Thread *thread = profile->threads->pdata[i];
        if (!thread->samples->len)
            continue;
        table_add(index->by_tid, thread->tid, thread);
        table_add(index->by_pid, thread->process->pid, thread);
    }
    return index;
}

void holder_index_free(HolderIndex *index)
{
    g_hash_table_unref(index->by_tid);
    g_hash_table_unref(index->by_pid);
    g_free(index);
}

const GPtrArray *holder_index_process(const HolderIndex *index, uint32_t pid)
{
    return g_hash_table_lookup(index->by_pid, GUINT_TO_POINTER(pid));
}

const GPtrArray *holder_index_find(const HolderIndex *index, const Wait *wait)
{
    if (!wait->holder)
        return NULL;
    if (wait->flags & WAIT_HOLDER_IS_PROCESS)
        return holder_index_process(index, wait->holder->process->pid);
    return g_hash_table_lookup(index->by_tid, GUINT_TO_POINTER(wait->holder->tid));
}
