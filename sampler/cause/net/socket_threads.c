#include "sampler/cause/net/socket_threads.h"

#include "base/cache.h"
#include "proc/descriptor.h"
#include "proc/process.h"

enum {
    MOST_REMEMBERED = 16 * 1024
};

typedef struct {
    pid_t tid;
    bool is_shared;
    uint64_t list;
} SocketUse;

struct SocketThreads {
    Cache uses;  /* by PID and inode, since processes share listeners */
    Cache lists; /* TID -> the number of its latest */
    uint64_t last_list;
};

SocketThreads *socket_threads_new(void)
{
    SocketThreads *threads = g_new(SocketThreads, 1);
    *threads = (SocketThreads){.uses = cache_new(MOST_REMEMBERED, g_free),
                               .lists = cache_new(MOST_REMEMBERED, NULL)};
    return threads;
}

void socket_threads_free(SocketThreads *threads)
{
    cache_free(threads->uses);
    cache_free(threads->lists);
    g_free(threads);
}

/* A socket's inode number has 32 bits. */
static uint64_t key_of(pid_t pid, uint64_t inode)
{
    return opening_key((Opening){pid, (int)inode});
}

static uint64_t latest_list(const SocketThreads *threads, pid_t tid)
{
    return GPOINTER_TO_SIZE(cache_get(threads->lists, tid));
}

void socket_threads_begin(SocketThreads *threads, pid_t tid)
{
    cache_put(threads->lists, tid, GSIZE_TO_POINTER(++threads->last_list));
}

void socket_threads_add(SocketThreads *threads, pid_t pid, pid_t tid, uint64_t inode)
{
    SocketUse *use = cache_get(threads->uses, key_of(pid, inode))
                         ?: cache_put(threads->uses, key_of(pid, inode), g_new0(SocketUse, 1));
    use->is_shared |= use->tid && use->tid != tid;
    use->tid = tid;
    use->list = latest_list(threads, tid);
}

pid_t socket_threads_find(const SocketThreads *threads, pid_t pid, uint64_t inode)
{
    const SocketUse *use = cache_get(threads->uses, key_of(pid, inode));
    bool is_current = use && !use->is_shared && use->list == latest_list(threads, use->tid);
    return is_current && (use->tid == pid || process_runs(use->tid)) ? use->tid : 0;
}
