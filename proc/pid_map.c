#include "proc/pid_map.h"

#include "base/budget.h"
#include "base/cache.h"
#include "base/clock.h"
#include "proc/process.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_ENTRIES = 64 * 1024
};

struct PidMap {
    uint64_t own_namespace;
    Cache outer_ids;    /* by key_of; checked on use */
    GHashTable *listed; /* the outer IDs in it */
    Budget searches;
};

PidMap *pid_map_new(void)
{
    PidMap *map = g_new(PidMap, 1);
    *map = (PidMap){
        .own_namespace = process_namespace(gettid(), "pid"),
        .outer_ids = cache_new(MOST_ENTRIES, NULL),
        .listed = g_hash_table_new(NULL, NULL),
        .searches = budget_new(2, 50 * NS_PER_MS),
    };
    return map;
}

void pid_map_free(PidMap *map)
{
    cache_free(map->outer_ids);
    g_hash_table_unref(map->listed);
    g_free(map);
}

static uint64_t key_of(uint64_t namespace, pid_t inner)
{
    return namespace << 32 | (uint32_t)inner;
}

pid_t pid_map_inner_id(pid_t tid)
{
    char status[4096];
    process_read(tid, "status", status, sizeof status);
    char *line = strstr(status, "\nNSpid:\t");
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    return (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
}

static pid_t look_up(PidMap *map, uint64_t namespace, pid_t inner)
{
    pid_t outer = GPOINTER_TO_INT(cache_get(map->outer_ids, key_of(namespace, inner)));
    return outer && pid_map_inner_id(outer) == inner && process_namespace(outer, "pid") == namespace ? outer
                                                                                                     : 0;
}

static pid_t search_threads(PidMap *map, const Spending *spending, pid_t pid, uint64_t namespace, pid_t inner)
{
    if (process_namespace(pid, "pid") != namespace)
        return 0;
    g_autoptr(DIR) threads = process_open_folder(pid, "task");
    for (pid_t tid; spending_allowed(spending) && (tid = process_next_number(threads)) >= 0;) {
        if (!g_hash_table_add(map->listed, GINT_TO_POINTER(tid)))
            continue;
        pid_t id = pid_map_inner_id(tid);
        g_hash_table_insert(map->outer_ids.entries, GSIZE_TO_POINTER(key_of(namespace, id)),
                            GINT_TO_POINTER(tid));
        if (id == inner)
            return tid;
    }
    return 0;
}

static pid_t search_children(PidMap *map, const Spending *spending, pid_t pid, uint64_t namespace,
                             pid_t inner)
{
    g_autoptr(PidList) children = process_children(pid);
    pid_t found = 0;
    for (unsigned i = children ? children->len : 0; !found && i-- > 0 && spending_allowed(spending);)
        found = search_threads(map, spending, pid_list_at(children, i), namespace, inner);
    return found;
}

static pid_t search(PidMap *map, pid_t viewer, uint64_t namespace, pid_t inner)
{
    g_auto(Spending) spending = budget_spend(&map->searches);
    if (!spending_allowed(&spending))
        return 0;
    const pid_t family[] = {viewer, (pid_t)process_status_field(viewer, "PPid:")};
    for (size_t i = 0; i < G_N_ELEMENTS(family); i++) {
        pid_t found = search_threads(map, &spending, family[i], namespace, inner);
        if (!found)
            found = search_children(map, &spending, family[i], namespace, inner);
        if (found)
            return found;
    }
    /* A listed ID may have been reused since. */
    if (spending_allowed(&spending))
        g_hash_table_remove_all(map->listed);
    return 0;
}

pid_t pid_map_translate(PidMap *map, pid_t viewer, pid_t inner)
{
    uint64_t namespace = inner > 0 ? process_namespace(viewer, "pid") : 0;
    if (!namespace)
        return 0;
    if (namespace == map->own_namespace)
        return inner;

    if (cache_trim(map->outer_ids))
        g_hash_table_remove_all(map->listed);
    pid_t outer = look_up(map, namespace, inner);
    return outer ? outer : search(map, viewer, namespace, inner);
}
