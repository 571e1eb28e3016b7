#include "sampler/naming/thread_ids.h"

struct ThreadIds {
    Interner *interner;
    ProcessId last_process;
    ThreadId last_thread;
    GHashTable *processes; /* PID to ProcessId */
    GHashTable *threads;   /* TID to ThreadId, while the thread lives */
    GHashTable *pids;      /* TID to PID, likewise */
    GHashTable *titles;    /* by PID, while its first thread lives */
    GHashTable *outsiders; /* "PID TID NAME" to ThreadId */
};

ThreadIds *thread_ids_new(Interner *interner)
{
    ThreadIds *thread_ids = g_new(ThreadIds, 1);
    *thread_ids = (ThreadIds){
        .interner = interner,
        .processes = g_hash_table_new(NULL, NULL),
        .threads = g_hash_table_new(NULL, NULL),
        .pids = g_hash_table_new(NULL, NULL),
        .titles = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .outsiders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return thread_ids;
}

void thread_ids_free(ThreadIds *thread_ids)
{
    g_hash_table_unref(thread_ids->processes);
    g_hash_table_unref(thread_ids->threads);
    g_hash_table_unref(thread_ids->pids);
    g_hash_table_unref(thread_ids->titles);
    g_hash_table_unref(thread_ids->outsiders);
    g_free(thread_ids);
}

static uint32_t id_of(GHashTable *table, pid_t number)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, GINT_TO_POINTER(number)));
}

void thread_ids_process(ThreadIds *thread_ids, ProcessEvent process, bool is_new)
{
    if (is_new)
        g_hash_table_insert(thread_ids->processes, GINT_TO_POINTER(process.pid),
                            GUINT_TO_POINTER(++thread_ids->last_process));
    process.id = id_of(thread_ids->processes, process.pid);
    g_hash_table_insert(thread_ids->titles, GINT_TO_POINTER(process.pid), g_strdup(process.title));
    intern_send(thread_ids->interner, &(Event){.type = EVENT_PROCESS, .process = process});
}

void thread_ids_thread(ThreadIds *thread_ids, pid_t pid, ThreadEvent thread, bool is_new)
{
    if (is_new)
        g_hash_table_insert(thread_ids->threads, GINT_TO_POINTER(thread.tid),
                            GUINT_TO_POINTER(++thread_ids->last_thread));
    g_hash_table_insert(thread_ids->pids, GINT_TO_POINTER(thread.tid), GINT_TO_POINTER(pid));
    thread.id = id_of(thread_ids->threads, thread.tid);
    thread.process = id_of(thread_ids->processes, pid);
    intern_send(thread_ids->interner, &(Event){.type = EVENT_THREAD, .thread = thread});
}

void thread_ids_thread_ended(ThreadIds *thread_ids, pid_t tid)
{
    g_hash_table_remove(thread_ids->threads, GINT_TO_POINTER(tid));
    g_hash_table_remove(thread_ids->pids, GINT_TO_POINTER(tid));
    g_hash_table_remove(thread_ids->titles, GINT_TO_POINTER(tid));
}

const char *thread_ids_title(const ThreadIds *thread_ids, pid_t pid)
{
    return g_hash_table_lookup(thread_ids->titles, GINT_TO_POINTER(pid)) ?: "";
}

ThreadId thread_ids_find(const ThreadIds *thread_ids, pid_t tid)
{
    return id_of(thread_ids->threads, tid);
}

ProcessId thread_ids_unsampled_process(ThreadIds *thread_ids, ProcessEvent process)
{
    process.id = process.id ?: ++thread_ids->last_process;
    process.title = process.title ?: "";
    process.flags = PROCESS_OUTSIDE;
    intern_send(thread_ids->interner, &(Event){.type = EVENT_PROCESS, .process = process});
    return process.id;
}

ThreadId thread_ids_unsampled_thread(ThreadIds *thread_ids, ThreadEvent thread)
{
    thread.id = thread.id ?: ++thread_ids->last_thread;
    intern_send(thread_ids->interner, &(Event){.type = EVENT_THREAD, .thread = thread});
    return thread.id;
}

static ThreadId find_outsider(ThreadIds *thread_ids, pid_t pid, pid_t tid, const char *name)
{
    g_autofree char *key = g_strdup_printf("%d %d %s", pid, tid, name);
    ThreadId known = GPOINTER_TO_UINT(g_hash_table_lookup(thread_ids->outsiders, key));
    if (known)
        return known;

    ProcessId process = thread_ids_unsampled_process(thread_ids, (ProcessEvent){.pid = pid, .name = name});
    ThreadId thread =
        thread_ids_unsampled_thread(thread_ids, (ThreadEvent){.process = process, .tid = tid, .name = name});
    g_hash_table_insert(thread_ids->outsiders, g_steal_pointer(&key), GUINT_TO_POINTER(thread));
    return thread;
}

ThreadId thread_ids_holder(ThreadIds *thread_ids, const Cause *cause, bool *is_outside)
{
    *is_outside = false;
    if (!cause->holder_pid)
        return 0;
    pid_t tid = cause->holder_tid ? cause->holder_tid : cause->holder_pid;
    ThreadId profiled = thread_ids_find(thread_ids, tid);
    if (profiled)
        return profiled;
    *is_outside = true;
    return find_outsider(thread_ids, cause->holder_pid, tid, cause->holder_name ? cause->holder_name : "");
}

GArray *thread_ids_forget(ThreadIds *thread_ids)
{
    GArray *living = g_array_new(FALSE, FALSE, sizeof(ThreadId));
    g_autoptr(GHashTable) earlier = thread_ids->processes;
    thread_ids->processes = g_hash_table_new(NULL, NULL);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, thread_ids->pids);
    for (gpointer tid, pid; g_hash_table_iter_next(&threads, &tid, &pid);) {
        g_hash_table_insert(thread_ids->processes, pid, g_hash_table_lookup(earlier, pid));
        g_array_append_val(living, (ThreadId){thread_ids_find(thread_ids, GPOINTER_TO_INT(tid))});
    }
    g_hash_table_remove_all(thread_ids->outsiders);
    return living;
}
