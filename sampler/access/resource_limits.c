#include "sampler/access/resource_limits.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/own_thread.h"
#include "proc/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MIN_FREE_DESCRIPTORS = 20,
    MAX_DESCRIPTORS = 64 * 1024,
    MIN_MEMORY_MIB = 128,
};

static uint64_t hard_limit(int resource)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    return limit.rlim_max;
}

static long count_free_descriptors(void)
{
    long limit = (long)MIN(hard_limit(RLIMIT_NOFILE), MAX_DESCRIPTORS), count = limit;
    g_autoptr(DIR) open = process_open_folder(getpid(), "fd");
    for (int number; (number = process_next_number(open)) >= 0;)
        count -= number < limit && number != dirfd(open);
    return count;
}

uint64_t resource_limits_memory(void)
{
    uint64_t limit = MIN(hard_limit(RLIMIT_AS), hard_limit(RLIMIT_DATA));
    return limit == RLIM_INFINITY ? 0 : limit;
}

bool resource_limits_check(GError **error)
{
    long descriptors = count_free_descriptors();
    if (descriptors < MIN_FREE_DESCRIPTORS)
        return error_fail(error,
                          "out of descriptors: only %ld can be opened, and it takes %d; raise `ulimit -n`",
                          descriptors, MIN_FREE_DESCRIPTORS);
    uint64_t memory = resource_limits_memory();
    if (memory && memory >> 20 < MIN_MEMORY_MIB)
        return error_fail(error, "memory is limited to %d MiB, and it takes %d; raise `ulimit -%c`",
                          (int)(memory >> 20), MIN_MEMORY_MIB, memory == hard_limit(RLIMIT_AS) ? 'v' : 'd');
    return true;
}

static void do_nothing(G_GNUC_UNUSED void *data)
{
}

bool resource_limits_check_threads(GError **error)
{
    OwnThread thread = {.name = "trial", .run = do_nothing};
    bool has_started = own_thread_try_start(&thread, error);
    own_thread_join(&thread);
    return has_started;
}

static void raise_to(int resource, uint64_t wanted)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, wanted));
    setrlimit(resource, &limit);
}

/* Once there is a second thread, each doubling of the table waits for RCU: some 10 ms, in mid-tick. */
static void grow_descriptor_table(void)
{
    g_auto(Fd) any = process_open(PROC_SELF, "stat");
    g_auto(Fd) last = fcntl(any, F_DUPFD_CLOEXEC, MIN(hard_limit(RLIMIT_NOFILE), MAX_DESCRIPTORS) - 1);
}

long resource_limits_raise(void)
{
    raise_to(RLIMIT_NOFILE, MAX_DESCRIPTORS);
    raise_to(RLIMIT_NPROC, RLIM_INFINITY);
    raise_to(RLIMIT_AS, RLIM_INFINITY);
    raise_to(RLIMIT_DATA, RLIM_INFINITY);
    /* Each further arena of malloc would reserve 64 MiB. */
    if (resource_limits_memory())
        mallopt(M_ARENA_MAX, 1);
    grow_descriptor_table();
    return count_free_descriptors();
}
