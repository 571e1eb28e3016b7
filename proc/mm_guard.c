#include "proc/mm_guard.h"

#include "base/clock.h"
#include "proc/process.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SLOW_READ_NS = NS_PER_MS,
    GUARD_FACTOR = 50,
    MAX_GUARD_S = 30,
    DEFAULT_PATIENCE_NS = 100 * NS_PER_MS,
    MAX_MAPS_SIZE = 64 << 20,
};

typedef struct MmRead {
    Fd fd;
    uint64_t offset;
    size_t size;
    bool to_end; /* then `bytes` is allocated as it goes, and `size` is a limit */
    bool is_maps;

    char *bytes;
    ssize_t result;
    int error_number;
    uint64_t slept_ns;
    uint64_t done_ns;
} MmRead;

static long count_sleeps(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

static ssize_t read_to_end(MmRead *job)
{
    GString *text = g_string_new(NULL);
    char block[16384];
    ssize_t length = 0;
    while (text->len < job->size &&
           (length = read(job->fd, block, MIN(sizeof block, job->size - text->len))) > 0)
        g_string_append_len(text, block, length);
    ssize_t result = length < 0 ? -1 : (ssize_t)text->len;
    job->bytes = g_string_free(text, FALSE);
    return result;
}

/* A read that was only preempted says nothing about the lock. */
static void perform(MmRead *job, uint64_t start_ns, long sleeps)
{
    job->result = job->to_end ? read_to_end(job) : pread(job->fd, job->bytes, job->size, (off_t)job->offset);
    job->error_number = errno;
    job->done_ns = clock_now_ns();
    uint64_t took_ns = job->done_ns - start_ns;
    job->slept_ns = took_ns > SLOW_READ_NS && count_sleeps() != sleeps ? took_ns : 0;
}

static void perform_on_worker(void *job)
{
    perform(job, clock_now_ns(), count_sleeps());
}

static void job_free(gpointer data)
{
    MmRead *job = data;
    fd_close(&job->fd);
    g_free(job->bytes);
    g_free(job);
}

void mm_guard_clear(MmGuard *guard)
{
    g_clear_pointer(&guard->stuck.worker, worker_release);
    g_clear_pointer(&guard->maps.worker, worker_release);
}

void mm_guard_tighten(MmGuard *guard, uint64_t duration_ns)
{
    guard->guarded_until_ns =
        MAX(guard->guarded_until_ns, clock_now_ns() + MIN(duration_ns, MAX_GUARD_S * NS_PER_S));
}

static bool is_tight_at(const MmGuard *guard, uint64_t now_ns)
{
    return guard->stuck.worker || guard->maps.worker || guard->is_on_trial ||
           now_ns < guard->guarded_until_ns;
}

bool mm_guard_is_tight(const MmGuard *guard)
{
    return is_tight_at(guard, clock_now_ns());
}

bool mm_guard_is_stuck(MmGuard *guard)
{
    if (guard->stuck.worker && worker_wait(guard->stuck.worker, 0)) {
        mm_guard_tighten(guard, GUARD_FACTOR * guard->stuck.job->slept_ns);
        g_clear_pointer(&guard->stuck.worker, worker_release);
    }
    return guard->stuck.worker;
}

static bool await(const MmGuard *guard, Worker *worker)
{
    if (!guard->patience)
        return worker_wait_unless_blocked(worker, DEFAULT_PATIENCE_NS);
    g_auto(Spending) spending = budget_spend_waiting(guard->patience);
    guard->patience->left_ns = MAX(guard->patience->left_ns, 0);
    return worker_wait_unless_blocked(worker, MAX((uint64_t)guard->patience->left_ns, SLOW_READ_NS));
}

static void refuse(MmGuard *guard, MmRead *request)
{
    guard->refusals++;
    request->result = -1;
    request->error_number = EAGAIN;
}

static void take_result(MmRead *request, MmRead *job)
{
    if (job->to_end)
        request->bytes = g_steal_pointer(&job->bytes);
    else if (job->result > 0 && request->bytes)
        memcpy(request->bytes, job->bytes, (size_t)job->result);
    request->result = job->result;
    request->error_number = job->error_number;
    request->slept_ns = job->slept_ns;
}

/* The worker has a descriptor and a buffer of its own, since it may outlast the caller's. False if there is
 * none to be had. */
static bool delegate(MmGuard *guard, MmRead *request, LateRead *late)
{
    MmRead *job = g_memdup2(request, sizeof *request);
    job->fd = fcntl(request->fd, F_DUPFD_CLOEXEC, 0);
    job->bytes = job->to_end ? NULL : g_malloc(job->size);
    g_autoptr(Worker) worker = job->fd >= 0 ? worker_start("reader", perform_on_worker, job, job_free) : NULL;
    if (!worker) {
        job_free(job);
        return false;
    }
    if (await(guard, worker)) {
        take_result(request, job);
    } else {
        *late = (LateRead){g_steal_pointer(&worker), job};
        refuse(guard, request);
    }
    return true;
}

/* True if the request has its answer, or must go without. */
static bool serve_from_late_maps(MmGuard *guard, MmRead *request)
{
    if (!guard->maps.worker)
        return false;
    if (!worker_wait(guard->maps.worker, 0)) {
        refuse(guard, request);
        return true;
    }
    g_autoptr(Worker) worker = g_steal_pointer(&guard->maps.worker);
    bool is_fresh = clock_now_ns() < guard->maps.job->done_ns + NS_PER_S;
    if (is_fresh)
        take_result(request, guard->maps.job);
    return is_fresh;
}

static void read_directly(MmGuard *guard, MmRead *request, uint64_t start_ns)
{
    /* Once for all the reads of one tick. */
    if (start_ns > guard->sleeps_read_ns + SLOW_READ_NS) {
        guard->sleeps = count_sleeps();
        guard->sleeps_read_ns = start_ns;
    }
    perform(request, start_ns, guard->sleeps);
}

static ssize_t serve(MmGuard *guard, MmRead *request)
{
    bool is_stuck = mm_guard_is_stuck(guard);
    uint64_t start_ns = clock_now_ns();
    bool is_guarded = is_tight_at(guard, start_ns);
    guard->is_on_trial = false;
    /* A guard without a budget lasts for one read, so nothing else bounds the workers that it leaves. */
    bool may_try =
        !(is_stuck && !request->is_maps) && !(is_guarded && !guard->patience && workers_are_exhausted());
    bool is_served =
        may_try &&
        ((request->is_maps && serve_from_late_maps(guard, request)) ||
         (is_guarded && delegate(guard, request, request->is_maps ? &guard->maps : &guard->stuck)));
    if (!is_served && may_try && !is_stuck)
        read_directly(guard, request, start_ns);
    else if (!is_served)
        refuse(guard, request);
    if (request->slept_ns)
        mm_guard_tighten(guard, GUARD_FACTOR * request->slept_ns);
    errno = request->error_number;
    return request->result;
}

ssize_t mm_guard_pread(MmGuard *guard, Fd fd, void *bytes, size_t size, uint64_t offset)
{
    return serve(guard, &(MmRead){.fd = fd, .offset = offset, .size = size, .bytes = bytes});
}

static char *read_file(MmGuard *guard, ShortPath path, MmRead request, size_t *size)
{
    g_auto(Fd) fd = fd_open("%s", path.text);
    if (fd < 0)
        return NULL;
    MmGuard passing = {.is_on_trial = true};
    request.fd = fd;
    request.to_end = true;
    if (serve(guard ?: &passing, &request) < 0)
        g_clear_pointer(&request.bytes, g_free);
    mm_guard_clear(&passing);
    *size = (size_t)MAX(request.result, 0);
    return request.bytes;
}

char *mm_guard_read_file(MmGuard *guard, ShortPath path, size_t limit, size_t *size)
{
    return read_file(guard, path, (MmRead){.size = limit}, size);
}

ssize_t mm_guard_read_arguments(MmGuard *guard, pid_t tid, char *text, size_t size)
{
    size_t length;
    g_autofree char *read =
        mm_guard_read_file(guard, process_path(tid, "task/%d/cmdline", tid), size - 1, &length);
    memcpy(text, read ?: "", read ? length + 1 : 1);
    return read ? (ssize_t)length : -1;
}

char *mm_guard_read_maps(MmGuard *guard, pid_t pid, pid_t tid)
{
    size_t size;
    char *text = read_file(guard, process_path(pid, "task/%d/maps", tid),
                           (MmRead){.size = MAX_MAPS_SIZE, .is_maps = true}, &size);
    char *last_line_end = text && size == MAX_MAPS_SIZE ? strrchr(text, '\n') : NULL;
    if (last_line_end)
        last_line_end[1] = '\0';
    return text;
}
