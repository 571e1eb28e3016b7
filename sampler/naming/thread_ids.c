#include "sampler/naming/thread_ids.h"

struct Cast {
    Catalog *catalog;
    ProcessId last_process;
    ThreadId last_thread;
    GHashTable *processes; /* PID to ProcessId */
    GHashTable *threads;   /* TID to ThreadId, while the thread lives */
    GHashTable *pids;      /* TID to PID, likewise */
    GHashTable *titles;    /* by PID, while its first thread lives */
    GHashTable *outsiders; /* "PID TID NAME" to ThreadId */
};

Cast *cast_new(Catalog *catalog)
{
    Cast *cast = g_new(Cast, 1);
    *cast = (Cast){
        .catalog = catalog,
        .processes = g_hash_table_new(NULL, NULL),
        .threads = g_hash_table_new(NULL, NULL),
        .pids = g_hash_table_new(NULL, NULL),
        .titles = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .outsiders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return cast;
}

void cast_free(Cast *cast)
{
    g_hash_table_unref(cast->processes);
    g_hash_table_unref(cast->threads);
    g_hash_table_unref(cast->pids);
    g_hash_table_unref(cast->titles);
    g_hash_table_unref(cast->outsiders);
    g_free(cast);
}

static uint32_t id_of(GHashTable *table, pid_t number)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, GINT_TO_POINTER(number)));
}

void cast_process(Cast *cast, ProcessEvent process, bool is_new)
{
    if (is_new)
        g_hash_table_insert(cast->processes, GINT_TO_POINTER(process.pid),
                            GUINT_TO_POINTER(++cast->last_process));
    process.id = id_of(cast->processes, process.pid);
    g_hash_table_insert(cast->titles, GINT_TO_POINTER(process.pid), g_strdup(process.title));
    catalog_send(cast->catalog, &(Event){.type = EVENT_PROCESS, .process = process});
}

void cast_thread(Cast *cast, pid_t pid, ThreadEvent thread, bool is_new)
{
    if (is_new)
        g_hash_table_insert(cast->threads, GINT_TO_POINTER(thread.tid),
                            GUINT_TO_POINTER(++cast->last_thread));
    g_hash_table_insert(cast->pids, GINT_TO_POINTER(thread.tid), GINT_TO_POINTER(pid));
    thread.id = id_of(cast->threads, thread.tid);
    thread.process = id_of(cast->processes, pid);
    catalog_send(cast->catalog, &(Event){.type = EVENT_THREAD, .thread = thread});
}

void cast_thread_ended(Cast *cast, pid_t tid)
{
    g_hash_table_remove(cast->threads, GINT_TO_POINTER(tid));
    g_hash_table_remove(cast->pids, GINT_TO_POINTER(tid));
    g_hash_table_remove(cast->titles, GINT_TO_POINTER(tid));
}

const char *cast_title(const Cast *cast, pid_t pid)
{
    return g_hash_table_lookup(cast->titles, GINT_TO_POINTER(pid)) ?: "";
}

ThreadId cast_thread_id(const Cast *cast, pid_t tid)
{
    return id_of(cast->threads, tid);
}

ProcessId cast_unsampled_process(Cast *cast, ProcessEvent process)
{
    process.id = process.id ?: ++cast->last_process;
    process.title = process.title ?: "";
    process.flags = PROCESS_OUTSIDE;
    catalog_send(cast->catalog, &(Event){.type = EVENT_PROCESS, .process = process});
    return process.id;
}

ThreadId cast_unsampled_thread(Cast *cast, ThreadEvent thread)
{
    thread.id = thread.id ?: ++cast->last_thread;
    catalog_send(cast->catalog, &(Event){.type = EVENT_THREAD, .thread = thread});
    return thread.id;
}

static ThreadId find_outsider(Cast *cast, pid_t pid, pid_t tid, const char *name)
{
    g_autofree char *key = g_strdup_printf("%d %d %s", pid, tid, name);
    ThreadId known = GPOINTER_TO_UINT(g_hash_table_lookup(cast->outsiders, key));
    if (known)
        return known;

    ProcessId process = cast_unsampled_process(cast, (ProcessEvent){.pid = pid, .name = name});
    ThreadId thread =
        cast_unsampled_thread(cast, (ThreadEvent){.process = process, .tid = tid, .name = name});
    g_hash_table_insert(cast->outsiders, g_steal_pointer(&key), GUINT_TO_POINTER(thread));
    return thread;
}

ThreadId cast_holder(Cast *cast, const Cause *cause, bool *is_outside)
{
    *is_outside = false;
    if (!cause->holder_pid)
        return 0;
    pid_t tid = cause->holder_tid ? cause->holder_tid : cause->holder_pid;
    ThreadId profiled = cast_thread_id(cast, tid);
    if (profiled)
        return profiled;
    *is_outside = true;
    return find_outsider(cast, cause->holder_pid, tid, cause->holder_name ? cause->holder_name : "");
}

GArray *cast_forget(Cast *cast)
{
    GArray *living = g_array_new(FALSE, FALSE, sizeof(ThreadId));
    g_autoptr(GHashTable) earlier = cast->processes;
    cast->processes = g_hash_table_new(NULL, NULL);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, cast->pids);
    for (gpointer tid, pid; g_hash_table_iter_next(&threads, &tid, &pid);) {
        g_hash_table_insert(cast->processes, pid, g_hash_table_lookup(earlier, pid));
        g_array_append_val(living, (ThreadId){cast_thread_id(cast, GPOINTER_TO_INT(tid))});
    }
    g_hash_table_remove_all(cast->outsiders);
    return living;
}
