#include "sampler/cause/io/polls.h"

#include "sampler/cause/io/watched.h"

#include <poll.h>

enum {
    SMALL_POLL = -1, /* in place of an epoll descriptor */
    LARGE_POLL = -2,
    MOST_SELECTED = 16 * 1024,
    WORD_BITS = 64,
};

/* A thread may poll one descriptor between two polls of many, so a small set has a key of its own. */
static void wait_on(const Inquiry *inquiry, const WatchedSet *set, void (*inquire)(const Inquiry *))
{
    WatchedSource source = {{inquiry->waiter->tid, set->len > WATCHED_FEW ? LARGE_POLL : SMALL_POLL},
                            inquire};
    if (set->len > WATCHED_MOST)
        watched_wait_on_many(inquiry, source);
    else if (!watched_wait_as_before(inquiry, source))
        watched_wait(inquiry, source, set);
}

void polls_poll(const Inquiry *inquiry)
{
    uint32_t count = (uint32_t)inquiry_argument(inquiry, 1);
    size_t known = MIN(count, WATCHED_MOST + 1);
    g_autofree struct pollfd *entries = g_new(struct pollfd, known);
    if (known > 0 && !inquiry_read(inquiry, inquiry_argument(inquiry, 0), entries, known * sizeof *entries))
        return;
    g_autoptr(WatchedSet) set = watched_set_new();
    for (size_t i = 0; i < known; i++) {
        Watched watched = {entries[i].fd, (entries[i].events & (POLLIN | POLLOUT)) == POLLOUT, 0};
        if (watched.number >= 0)
            g_array_append_val(set, watched);
    }
    if (known == count || set->len > WATCHED_MOST)
        wait_on(inquiry, set, polls_poll);
}

void polls_select(const Inquiry *inquiry)
{
    enum {
        READING,
        WRITING,
        EXCEPTIONS,
        SET_COUNT
    };
    uint32_t count = (uint32_t)inquiry_argument(inquiry, 0);
    if (count > MOST_SELECTED)
        return;
    uint64_t bits[SET_COUNT][MOST_SELECTED / WORD_BITS] = {0};
    size_t size = (count + WORD_BITS - 1) / WORD_BITS * sizeof(uint64_t);
    for (int i = 0; i < SET_COUNT && size > 0; i++) {
        uint64_t address = inquiry_argument(inquiry, 1 + i);
        if (address && !inquiry_read(inquiry, address, bits[i], size))
            return;
    }

    g_autoptr(WatchedSet) set = watched_set_new();
    for (uint32_t number = 0; number < count; number++) {
        uint64_t word = number / WORD_BITS, bit = UINT64_C(1) << number % WORD_BITS;
        Watched watched = {(int)number, bits[WRITING][word] & ~bits[READING][word] & bit, 0};
        if ((bits[READING][word] | bits[WRITING][word] | bits[EXCEPTIONS][word]) & bit)
            g_array_append_val(set, watched);
    }
    wait_on(inquiry, set, polls_select);
}
