#include "sampler/cause/io/epoll.h"

#include "proc/descriptor.h"
#include "proc/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#define SUMMARY_LIFE_NS NS_PER_S
#define LIFE_PER_ENTRY_NS NS_PER_MS

enum {
    SMALL_SET = 16,
    MOST_DESCRIPTORS = 4096,
    MOST_CACHED = 4096,
};

typedef struct {
    WatchedSet set;
    GArray *summary; /* NULL for a set that was not read, or needs no summary */
    bool is_large;
    uint64_t expires_ns;
} KnownSet;

static void known_set_free(void *data)
{
    KnownSet *known = data;
    g_clear_pointer(&known->summary, g_array_unref);
    g_free(known);
}

Cache epoll_cache_new(void)
{
    return cache_new(MOST_CACHED, known_set_free);
}

static uint64_t field_of(const char *line, const char *key, int base)
{
    const char *found = strstr(line, key);
    return found ? strtoull(found + strlen(key), NULL, base) : 0;
}

static int watched_compare(const void *left, const void *right)
{
    const Watched *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

size_t epoll_parse(const char *info, WatchedSet *set)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Watched));
    for (const char *start = info; (start = strstr(start, "\ntfd:"));) {
        start++;
        g_autofree char *line = g_strndup(start, strcspn(start, "\n"));
        Watched watched = {
            .number = (int)field_of(line, "tfd:", 10),
            .writing = (field_of(line, "events:", 16) & (EPOLLIN | EPOLLOUT)) == EPOLLOUT,
            .inode = field_of(line, " ino:", 16),
        };
        g_array_append_val(all, watched);
    }
    /* Listeners are opened early, and so have low numbers. */
    g_array_sort(all, watched_compare);
    set->count = 0;
    for (unsigned i = 0; i < all->len; i++)
        watched_add(set, g_array_index(all, Watched, i));
    return all->len;
}

static bool sets_equal(const WatchedSet *a, const WatchedSet *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = a->items[i].number == b->items[i].number && a->items[i].inode == b->items[i].inode &&
                a->items[i].writing == b->items[i].writing;
    return equal;
}

static void wait_as_known(const Inquiry *inquiry, const KnownSet *known)
{
    if (known->summary)
        watched_wait_as_before(inquiry, known->summary);
    else
        cause_set_resource(inquiry->cause, g_strdup("many descriptors"));
}

static KnownSet *known_set_for(Cache cache, Opening epoll)
{
    return cache_get(cache, opening_key(epoll)) ?: cache_put(cache, opening_key(epoll), g_new0(KnownSet, 1));
}

static void read_set(const Inquiry *inquiry, int number, KnownSet *known, bool expired)
{
    g_autofree char *info = descriptor_info(inquiry->waiter->tid, number);
    if (!info)
        return;
    WatchedSet set;
    size_t count = epoll_parse(info, &set);
    if (!expired && known->summary && sets_equal(&set, &known->set)) {
        wait_as_known(inquiry, known);
        return;
    }
    g_clear_pointer(&known->summary, g_array_unref);
    known->set = set;
    known->summary = watched_wait(inquiry, &set);
    known->is_large = count > SMALL_SET;
    if (expired)
        known->expires_ns = clock_now_ns() + MAX(SUMMARY_LIFE_NS, count * LIFE_PER_ENTRY_NS);
}

void epoll_inquire(const Inquiry *inquiry)
{
    const Waiter *waiter = inquiry->waiter;
    int number = (int)inquiry_argument(inquiry, 0);
    KnownSet *known = known_set_for(inquiry->finder->tick.epolls, (Opening){waiter->pid, number});
    bool expired = clock_now_ns() >= known->expires_ns;
    if (expired && process_descriptor_count(waiter->tid) > MOST_DESCRIPTORS) {
        g_clear_pointer(&known->summary, g_array_unref);
        *known = (KnownSet){.is_large = true, .expires_ns = clock_now_ns() + SUMMARY_LIFE_NS};
        expired = false;
    }
    if (known->is_large && !expired)
        wait_as_known(inquiry, known);
    else
        read_set(inquiry, number, known, expired);
}
