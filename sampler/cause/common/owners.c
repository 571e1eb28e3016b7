#include "sampler/cause/common/owners.h"

#include "base/budget.h"
#include "base/cache.h"
#include "base/clock.h"
#include "proc/listing.h"
#include "proc/parsers.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* How long a list is trusted to be complete, and a fruitless search not repeated. */
#define TRUST_NS (10 * NS_PER_S)

enum {
    MOST_REMEMBERED = 16 * 1024,
    /* What we share with a target is opened early. The rest, thousands perhaps, are its threads' files. */
    OWN_DESCRIPTORS = 256,
};

typedef struct {
    unsigned link_hash;
    Opening opening;
} OwnerEntry;

/* A pass over all processes, which can be put down at any descriptor. */
typedef struct {
    DIR *processes; /* NULL between passes */
    DIR *descriptors;
    pid_t pid;
    GArray *entries;
} Sweep;

struct Owners {
    Budget sweeps;
    Budget quick_searches;
    Sweep sweep;
    GArray *index; /* of OwnerEntry, by hash: the last finished pass */
    uint64_t indexed_ns;
    Cache unowned; /* hashes of links that a pass made for their sake did not find, to when */
    Cache sockets; /* inode -> Opening, found by owners_find_quickly */
};

Owners *owners_new(void)
{
    Owners *owners = g_new0(Owners, 1);
    owners->sweeps = budget_new(1, 500 * NS_PER_MS);
    owners->quick_searches = budget_new(2, 50 * NS_PER_MS);
    owners->sweep.entries = g_array_new(FALSE, FALSE, sizeof(OwnerEntry));
    owners->index = g_array_new(FALSE, FALSE, sizeof(OwnerEntry));
    owners->unowned = cache_new(MOST_REMEMBERED, NULL);
    owners->sockets = cache_new(MOST_REMEMBERED, g_free);
    return owners;
}

void owners_free(Owners *owners)
{
    g_clear_pointer(&owners->sweep.processes, closedir);
    g_clear_pointer(&owners->sweep.descriptors, closedir);
    g_array_unref(owners->sweep.entries);
    g_array_unref(owners->index);
    cache_free(owners->unowned);
    cache_free(owners->sockets);
    g_free(owners);
}

static bool next_entry(DIR *descriptors, pid_t pid, OwnerEntry *entry)
{
    int number = process_next_number(descriptors);
    if (number < 0)
        return false;
    char name[16], link[PATH_MAX];
    snprintf(name, sizeof name, "%d", number);
    ssize_t length = readlinkat(dirfd(descriptors), name, link, sizeof link - 1);
    link[MAX(length, 0)] = '\0';
    *entry = (OwnerEntry){g_str_hash(link), {pid, number}};
    return true;
}

/* False at the end of the pass. */
static bool sweep_step(Sweep *sweep)
{
    OwnerEntry entry;
    if (sweep->descriptors && next_entry(sweep->descriptors, sweep->pid, &entry) &&
        (entry.opening.number < OWN_DESCRIPTORS || sweep->pid != getpid())) {
        g_array_append_val(sweep->entries, entry);
        return true;
    }
    g_clear_pointer(&sweep->descriptors, closedir);
    sweep->pid = process_next_number(sweep->processes);
    if (sweep->pid < 0)
        return false;
    sweep->descriptors = process_open_folder(sweep->pid, "fd");
    return true;
}

static int entry_compare(const void *left, const void *right)
{
    const OwnerEntry *a = left, *b = right;
    return (a->link_hash > b->link_hash) - (a->link_hash < b->link_hash);
}

/* True if the pass was finished and is now the index. */
static bool sweep_on(Owners *owners)
{
    g_auto(Spending) spending = budget_spend(&owners->sweeps);
    Sweep *sweep = &owners->sweep;
    if (!sweep->processes)
        sweep->processes = opendir(PROC_PATH);
    do {
        if (!spending_allowed(&spending))
            return false;
    } while (sweep_step(sweep));

    g_clear_pointer(&sweep->processes, closedir);
    g_array_unref(owners->index);
    owners->index = sweep->entries;
    g_array_sort(owners->index, entry_compare);
    owners->indexed_ns = clock_now_ns();
    sweep->entries = g_array_new(FALSE, FALSE, sizeof(OwnerEntry));
    return true;
}

static GArray *look_up(const Owners *owners, const OwnerQuery *query)
{
    GArray *openings = g_array_new(FALSE, FALSE, sizeof(Opening));
    OwnerEntry wanted = {.link_hash = g_str_hash(query->descriptor->link)};
    unsigned at;
    if (!g_array_binary_search(owners->index, &wanted, entry_compare, &at))
        return openings;

    const OwnerEntry *entries = &g_array_index(owners->index, OwnerEntry, 0);
    while (at > 0 && entries[at - 1].link_hash == wanted.link_hash)
        at--;
    for (; at < owners->index->len && entries[at].link_hash == wanted.link_hash; at++) {
        Opening opening = entries[at].opening;
        if ((!query->accept || query->accept(opening, query->context)) &&
            descriptor_is_same(query->descriptor, opening.pid, opening.number))
            g_array_append_val(openings, opening);
    }
    return openings;
}

GArray *owners_find(Owners *owners, const OwnerQuery *query)
{
    unsigned hash = g_str_hash(query->descriptor->link);
    g_autoptr(GArray) known = look_up(owners, query);
    uint64_t learnt_ns =
        known->len > 0 ? owners->indexed_ns : GPOINTER_TO_SIZE(cache_get(owners->unowned, hash));
    if (learnt_ns && clock_now_ns() - learnt_ns < TRUST_NS)
        return g_steal_pointer(&known);

    bool from_the_start = !owners->sweep.processes;
    if (!sweep_on(owners))
        return known->len > 0 ? g_steal_pointer(&known) : NULL;
    g_autoptr(GArray) found = look_up(owners, query);
    if (found->len == 0 && !from_the_start)
        return NULL;
    /* Who has a file open changes far more freely than who has a pipe or socket. */
    if (found->len == 0 && query->descriptor->link[0] != '/')
        cache_put(owners->unowned, hash, GSIZE_TO_POINTER(owners->indexed_ns));
    return g_steal_pointer(&found);
}

static bool search_process(Owners *owners, const Spending *spending, const Descriptor *socket, pid_t pid)
{
    unsigned hash = g_str_hash(socket->link);
    g_autoptr(DIR) descriptors = process_open_folder(pid, "fd");
    for (OwnerEntry entry; spending_allowed(spending) && next_entry(descriptors, pid, &entry);) {
        if (entry.link_hash == hash && descriptor_is_same(socket, pid, entry.opening.number)) {
            cache_put(owners->sockets, socket->inode, g_memdup2(&entry.opening, sizeof entry.opening));
            return true;
        }
    }
    return false;
}

pid_t owners_find_quickly(Owners *owners, const Descriptor *socket, const PidList *likely)
{
    const Opening *known = cache_get(owners->sockets, socket->inode);
    if (known && descriptor_is_same(socket, known->pid, known->number))
        return known->pid;

    g_auto(Spending) spending = budget_spend(&owners->quick_searches);
    for (unsigned i = 0; likely && i < likely->len && spending_allowed(&spending); i++)
        if (search_process(owners, &spending, socket, pid_list_at(likely, i)))
            return pid_list_at(likely, i);
    return 0;
}

PidList *owners_at_work(const GArray *openings)
{
    g_autoptr(PidList) all = pid_list_new();
    for (unsigned i = 0; i < openings->len; i++)
        pid_list_add(all, g_array_index(openings, Opening, i).pid);
    if (all->len == 1)
        return g_steal_pointer(&all);

    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < all->len; i++) {
        ProcStat stat;
        if (proc_read_stat(pid_list_at(all, i), pid_list_at(all, i), &stat))
            g_hash_table_add(parents, GINT_TO_POINTER(stat.parent_pid));
    }
    PidList *working = pid_list_new();
    for (unsigned i = 0; i < all->len; i++) {
        pid_t pid = pid_list_at(all, i);
        if (!g_hash_table_contains(parents, GINT_TO_POINTER(pid)) || !process_waits_for_child(pid))
            g_array_append_val(working, pid);
    }
    return working;
}
