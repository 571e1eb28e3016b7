#include "analysis/history.h"

#include "analysis/hash.h"
#include "analysis/timeline.h"

typedef struct {
    const void *owner; /* a Thread or a Process */
    const Stack *stack;
    Habit habit;
} Entry;

struct History {
    const Profile *profile;
    GHashTable *entries;
    GHashTable *studied; /* of Process */
    GHashTable *parent_pids;
};

typedef struct {
    History *history;
    const Thread *thread;
    GPtrArray *entries; /* the thread's */
    uint64_t wall_ns;
} Study;

static guint entry_hash(const void *key)
{
    const Entry *entry = key;
    return HASH_POINTERS(entry->owner, entry->stack);
}

static gboolean entry_equal(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    return a->owner == b->owner && a->stack == b->stack;
}

static Entry *entry_for(History *history, const void *owner, const Stack *stack)
{
    Entry key = {.owner = owner, .stack = stack};
    Entry *entry = g_hash_table_lookup(history->entries, &key);
    if (!entry) {
        entry = g_memdup2(&key, sizeof key);
        g_hash_table_add(history->entries, entry);
    }
    return entry;
}

static void study_span(const Span *span, void *context)
{
    Study *study = context;
    study->wall_ns += times_wall(span->times);
    if (!span->sample->wait)
        return;
    Entry *entry = entry_for(study->history, study->thread, span->sample->stack);
    if (!entry->habit.samples++)
        g_ptr_array_add(study->entries, entry);
    entry->habit.waited_ns += times_wall(span->times);
}

static void study_thread(History *history, const Thread *thread)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    Study study = {.history = history, .thread = thread, .entries = entries};
    timeline_walk(history->profile, thread, (Range){0, UINT64_MAX}, study_span, &study);
    for (guint i = 0; i < entries->len; i++) {
        Entry *own = entries->pdata[i];
        own->habit.elsewhere_ns = study.wall_ns - own->habit.waited_ns;
        own->habit.threads = 1;

        Habit *shared = &entry_for(history, thread->process, own->stack)->habit;
        shared->waited_ns += own->habit.waited_ns;
        shared->elsewhere_ns += own->habit.elsewhere_ns;
        shared->samples += own->habit.samples;
        shared->threads++;
    }
}

static void study_process(History *history, const Process *process)
{
    if (g_hash_table_add(history->studied, (Process *)process))
        for (guint i = 0; i < process->threads->len; i++)
            study_thread(history, process->threads->pdata[i]);
}

Habit history_of_thread(History *history, const Thread *thread, const Stack *stack)
{
    study_process(history, thread->process);
    return entry_for(history, thread, stack)->habit;
}

Habit history_of_process(History *history, const Process *process, const Stack *stack)
{
    study_process(history, process);
    return entry_for(history, process, stack)->habit;
}

bool history_has_children(const History *history, const Process *process)
{
    return g_hash_table_contains(history->parent_pids, GUINT_TO_POINTER(process->pid));
}

History *history_new(const Profile *profile)
{
    History *history = g_new(History, 1);
    *history = (History){
        .profile = profile,
        .entries = g_hash_table_new_full(entry_hash, entry_equal, g_free, NULL),
        .studied = g_hash_table_new(NULL, NULL),
        .parent_pids = g_hash_table_new(NULL, NULL),
    };
    for (guint i = 0; i < profile->processes->len; i++) {
        const Process *process = profile->processes->pdata[i];
        if (!(process->flags & PROCESS_OUTSIDE))
            g_hash_table_add(history->parent_pids, GUINT_TO_POINTER(process->parent_pid));
    }
    return history;
}

void history_free(History *history)
{
    g_hash_table_unref(history->entries);
    g_hash_table_unref(history->studied);
    g_hash_table_unref(history->parent_pids);
    g_free(history);
}
