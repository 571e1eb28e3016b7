#include "sampler/naming/thread_ids.h"

#include "base/cache.h"

enum {
    MAX_OUTSIDERS = 4096
};

/* A profiled thread, as it was last sent. */
typedef struct {
    ThreadEvent event;
    pid_t pid;
} SentThread;

typedef struct {
    ProcessId process;
    ThreadId thread;
    guint title_hash; /* as last sent */
} Outsider;

struct ThreadIds {
    Interner *interner;
    ProcessId last_process;
    ThreadId last_thread;
    GHashTable *processes; /* PID to ProcessEvent; text, here and in `threads`, is GRefString */
    GHashTable *threads;   /* TID to SentThread, while the thread lives */
    GHashTable *outsiders; /* "PID TID NAME" to Outsider */
};

static void process_free(gpointer data)
{
    ProcessEvent *process = data;
    g_ref_string_release((char *)process->name);
    g_ref_string_release((char *)process->title);
    g_ref_string_release((char *)process->user);
    g_ref_string_release((char *)process->arguments);
    g_free(process);
}

static void thread_free(gpointer thread)
{
    g_ref_string_release((char *)((SentThread *)thread)->event.name);
    g_free(thread);
}

ThreadIds *thread_ids_new(Interner *interner)
{
    ThreadIds *thread_ids = g_new(ThreadIds, 1);
    *thread_ids = (ThreadIds){
        .interner = interner,
        .processes = g_hash_table_new_full(NULL, NULL, NULL, process_free),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free),
        .outsiders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return thread_ids;
}

void thread_ids_free(ThreadIds *thread_ids)
{
    g_hash_table_unref(thread_ids->processes);
    g_hash_table_unref(thread_ids->threads);
    g_hash_table_unref(thread_ids->outsiders);
    g_free(thread_ids);
}

ProcessId thread_ids_find_process(const ThreadIds *thread_ids, pid_t pid)
{
    const ProcessEvent *process = g_hash_table_lookup(thread_ids->processes, GINT_TO_POINTER(pid));
    return process ? process->id : 0;
}

ThreadId thread_ids_find(const ThreadIds *thread_ids, pid_t tid)
{
    const SentThread *thread = g_hash_table_lookup(thread_ids->threads, GINT_TO_POINTER(tid));
    return thread ? thread->event.id : 0;
}

void thread_ids_process(ThreadIds *thread_ids, ProcessEvent process, bool is_new)
{
    process.id = is_new ? ++thread_ids->last_process : thread_ids_find_process(thread_ids, process.pid);
    process.name = g_ref_string_new_intern(process.name);
    process.title = g_ref_string_new_intern(process.title);
    process.user = g_ref_string_new_intern(process.user);
    process.arguments = g_ref_string_new_intern(process.arguments);
    g_hash_table_insert(thread_ids->processes, GINT_TO_POINTER(process.pid),
                        g_memdup2(&process, sizeof process));
    intern_send(thread_ids->interner, &(Event){.type = EVENT_PROCESS, .process = process});
}

void thread_ids_thread(ThreadIds *thread_ids, pid_t pid, ThreadEvent thread, bool is_new)
{
    thread.id = is_new ? ++thread_ids->last_thread : thread_ids_find(thread_ids, thread.tid);
    thread.process = thread_ids_find_process(thread_ids, pid);
    thread.name = g_ref_string_new_intern(thread.name);
    SentThread sent = {thread, pid};
    g_hash_table_insert(thread_ids->threads, GINT_TO_POINTER(thread.tid), g_memdup2(&sent, sizeof sent));
    intern_send(thread_ids->interner, &(Event){.type = EVENT_THREAD, .thread = thread});
}

void thread_ids_thread_ended(ThreadIds *thread_ids, pid_t tid)
{
    g_hash_table_remove(thread_ids->threads, GINT_TO_POINTER(tid));
}

void thread_ids_process_ended(ThreadIds *thread_ids, pid_t pid)
{
    g_hash_table_remove(thread_ids->processes, GINT_TO_POINTER(pid));
}

static gint compare_pids(gconstpointer a, gconstpointer b)
{
    return ((const LivingProcess *)a)->pid - ((const LivingProcess *)b)->pid;
}

GArray *thread_ids_living_processes(const ThreadIds *thread_ids)
{
    GArray *living = g_array_new(FALSE, FALSE, sizeof(LivingProcess));
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, thread_ids->threads);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const SentThread *thread = value;
        const ProcessEvent *process =
            g_hash_table_lookup(thread_ids->processes, GINT_TO_POINTER(thread->pid));
        if (!process || process->flags & PROCESS_KERNEL ||
            !g_hash_table_add(listed, GINT_TO_POINTER(thread->pid)))
            continue;
        pid_t tid = thread_ids_find(thread_ids, thread->pid) ? thread->pid : (pid_t)thread->event.tid;
        g_array_append_vals(living, (&(LivingProcess){process->id, thread->pid, tid}), 1);
    }
    g_array_sort(living, compare_pids);
    return living;
}

const char *thread_ids_title(const ThreadIds *thread_ids, pid_t pid)
{
    const ProcessEvent *process = g_hash_table_lookup(thread_ids->processes, GINT_TO_POINTER(pid));
    return process && thread_ids_find(thread_ids, pid) ? process->title : "";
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

static ThreadId find_outsider(ThreadIds *thread_ids, const Cause *cause, pid_t tid)
{
    ProcessEvent process = {
        .pid = cause->holder_pid, .name = cause->holder_name ?: "", .title = cause->holder_title ?: ""};
    g_autofree char *key = g_strdup_printf("%d %d %s", process.pid, tid, process.name);
    Outsider *outsider = g_hash_table_lookup(thread_ids->outsiders, key);
    if (!outsider) {
        outsider = g_new(Outsider, 1);
        outsider->process = thread_ids_unsampled_process(thread_ids, process);
        outsider->thread = thread_ids_unsampled_thread(
            thread_ids, (ThreadEvent){.process = outsider->process, .tid = tid, .name = process.name});
        cache_trim((Cache){thread_ids->outsiders, MAX_OUTSIDERS});
        g_hash_table_insert(thread_ids->outsiders, g_steal_pointer(&key), outsider);
    } else if (outsider->title_hash != g_str_hash(process.title)) {
        process.id = outsider->process;
        thread_ids_unsampled_process(thread_ids, process);
    }
    outsider->title_hash = g_str_hash(process.title);
    return outsider->thread;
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
    return find_outsider(thread_ids, cause, tid);
}

static gint compare_ids(gconstpointer a, gconstpointer b)
{
    ThreadId first = ((const SentThread *)a)->event.id, second = ((const SentThread *)b)->event.id;
    return (first > second) - (first < second);
}

void thread_ids_restart(ThreadIds *thread_ids)
{
    g_autoptr(GHashTable) earlier = thread_ids->processes;
    thread_ids->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    thread_ids->last_process = thread_ids->last_thread = 0;
    g_hash_table_remove_all(thread_ids->outsiders);
    g_autoptr(GList) living = g_list_sort(g_hash_table_get_values(thread_ids->threads), compare_ids);
    for (const GList *link = living; link; link = link->next) {
        const SentThread *thread = link->data;
        const ProcessEvent *process = g_hash_table_lookup(earlier, GINT_TO_POINTER(thread->pid));
        if (!thread_ids_find_process(thread_ids, thread->pid))
            thread_ids_process(thread_ids, *process, true);
        thread_ids_thread(thread_ids, thread->pid, thread->event, true);
    }
}
