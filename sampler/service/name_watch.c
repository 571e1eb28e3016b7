#include "sampler/service/name_watch.h"

#include "base/clock.h"
#include "proc/listing.h"
#include "proc/mm_guard.h"
#include "proc/parsers.h"

#include <string.h>
#include <unistd.h>

enum {
    KERNEL_NAME_LENGTH = 15,
    AGE_PER_PAUSE = 4,
};

#define LONGEST_PAUSE_NS (5 * NS_PER_S)

typedef struct {
    uint64_t first_seen_ns;
    uint64_t next_look_ns;
} NameLooks;

struct NameWatch {
    const GPtrArray *names;
    GHashTable *looks; /* by PID */
};

bool name_is_of_process(const char *name, pid_t pid)
{
    ProcStat stat;
    if (pid == getpid() || !proc_read_stat(pid, pid, &stat) || !listing_living_thread(pid))
        return false;
    if (strcmp(stat.name, name) == 0)
        return true;
    /* The kernel keeps only the start of a long name, and a program may rename itself. */
    g_autofree char *program = process_link(pid, "exe");
    if (program && strcmp(basename(program), name) == 0)
        return true;
    if (strlen(stat.name) != KERNEL_NAME_LENGTH || !g_str_has_prefix(name, stat.name))
        return false;
    size_t size;
    g_autofree char *arguments = mm_guard_read_file(NULL, process_path(pid, "cmdline"), SIZE_MAX, &size);
    for (size_t at = 0; arguments && at < size; at += strlen(arguments + at) + 1)
        if (strcmp(basename(arguments + at), name) == 0)
            return true;
    return false;
}

NameWatch *name_watch_new(const GPtrArray *names)
{
    NameWatch *watch = g_new(NameWatch, 1);
    *watch = (NameWatch){.names = names, .looks = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return watch;
}

void name_watch_free(NameWatch *watch)
{
    g_hash_table_unref(watch->looks);
    g_free(watch);
}

static bool has_watched_name(const NameWatch *watch, pid_t pid)
{
    for (guint i = 0; i < watch->names->len; i++)
        if (name_is_of_process(watch->names->pdata[i], pid))
            return true;
    return false;
}

PidList *name_watch_look(NameWatch *watch, uint64_t now_ns)
{
    PidList *matches = pid_list_new();
    g_autoptr(GHashTable) earlier = watch->looks;
    watch->looks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(PidList) pids = listing_processes();
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = pid_list_at(pids, i);
        NameLooks *looks;
        if (!g_hash_table_steal_extended(earlier, GINT_TO_POINTER(pid), NULL, (gpointer *)&looks)) {
            looks = g_new(NameLooks, 1);
            *looks = (NameLooks){.first_seen_ns = now_ns};
        }
        g_hash_table_insert(watch->looks, GINT_TO_POINTER(pid), looks);
        if (now_ns < looks->next_look_ns)
            continue;
        looks->next_look_ns = now_ns + MIN((now_ns - looks->first_seen_ns) / AGE_PER_PAUSE, LONGEST_PAUSE_NS);
        if (has_watched_name(watch, pid))
            g_array_append_val(matches, pid);
    }
    return matches;
}
