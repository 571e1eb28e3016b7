#include "unwind/target/remote_file.h"

#include "base/cache.h"
#include "base/clock.h"
#include "proc/mounts.h"
#include "proc/worker.h"
#include "unwind/target/target_file.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_COPY_SIZE = 256 << 20,
    COPY_BLOCK_SIZE = 128 * 1024,
    MAX_DEVICES = 1024,
    DEVICE_TRUST_S = 10, /* a number is reused after an unmount */
    UNCLAIMED_S = 10,
    SILENCE_MS = 500,
};

typedef struct {
    Worker *worker;
    Mapping file; /* without its path; an inode of 0 accepts any file */
    pid_t tid;
    char *root;
    char *path;
    uint64_t asked_ns;

    atomic_size_t progress;
    Fd copy;
} Fetch;

struct RemoteFiles {
    Budget *patience;
    Cache devices; /* MountKind by device; for one that was unlisted, again by device and mount namespace */
    pid_t last_tid;
    uint64_t last_namespace;
    uint64_t devices_cleared_ns;
    GPtrArray *fetches;
};

static Fd open_original(const Fetch *fetch)
{
    if (!fetch->file.inode)
        return target_file_open(fetch->root, fetch->path);
    ShortPath link = mapping_file_path(fetch->tid, &fetch->file), program = process_path(fetch->tid, "exe");
    const char *places[][2] = {
        {"", link.text}, {"", program.text}, {fetch->root, fetch->path}, {"", fetch->path}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_auto(Fd) fd = target_file_open(places[i][0], places[i][1]);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == fetch->file.inode)
            return fd_steal(&fd);
    }
    return -1;
}

static void copy_file(void *job)
{
    Fetch *fetch = job;
    g_auto(Fd) original = open_original(fetch);
    struct stat status;
    if (original < 0 || fstat(original, &status) != 0 || status.st_size > MAX_COPY_SIZE) {
        fetch->copy = fd_steal(&original);
        return;
    }
    g_auto(Fd) copy = memfd_create("copy", MFD_CLOEXEC);
    g_autofree char *block = g_malloc(COPY_BLOCK_SIZE);
    for (ssize_t size; fetch->progress < (size_t)status.st_size; fetch->progress += (size_t)size)
        if ((size = read(original, block, COPY_BLOCK_SIZE)) <= 0 || write(copy, block, (size_t)size) != size)
            return;
    fetch->copy = fd_steal(&copy);
}

static void fetch_free(gpointer job)
{
    Fetch *fetch = job;
    fd_close(&fetch->copy);
    g_free(fetch->root);
    g_free(fetch->path);
    g_free(fetch);
}

static void fetch_release(gpointer job)
{
    worker_release(((Fetch *)job)->worker);
}

/* NULL if there is no thread for it. */
static Fetch *fetch_start(pid_t tid, Mapping file, const char *root, const char *path)
{
    Fetch *fetch = g_new(Fetch, 1);
    *fetch = (Fetch){.file = file, .tid = tid, .root = g_strdup(root), .path = g_strdup(path), .copy = -1};
    fetch->file.path = NULL;
    fetch->worker = workers_are_exhausted() ? NULL : worker_start("fetcher", copy_file, fetch, fetch_free);
    if (!fetch->worker)
        g_clear_pointer(&fetch, fetch_free);
    return fetch;
}

RemoteFiles *remote_files_new(Budget *patience)
{
    RemoteFiles *files = g_new(RemoteFiles, 1);
    *files = (RemoteFiles){patience, cache_new(MAX_DEVICES, NULL),
                           .fetches = g_ptr_array_new_with_free_func(fetch_release)};
    return files;
}

void remote_files_free(RemoteFiles *files)
{
    cache_free(files->devices);
    g_ptr_array_unref(files->fetches);
    g_free(files);
}

static MountKind kind_by_key(RemoteFiles *files, uint64_t key, pid_t tid, uint64_t device)
{
    return GPOINTER_TO_INT(
        cache_get(files->devices, key)
            ?: cache_put(files->devices, key, GINT_TO_POINTER(mounts_kind_of(tid, device))));
}

bool remote_files_include(RemoteFiles *files, pid_t tid, const Mapping *mapping)
{
    MountKind kind = mapping->inode ? kind_by_key(files, mapping->device, tid, mapping->device) : MOUNT_LOCAL;
    if (kind != MOUNT_UNLISTED)
        return kind == MOUNT_REMOTE;
    if (tid != files->last_tid)
        files->last_namespace = process_namespace(tid, "mnt");
    files->last_tid = tid;
    return kind_by_key(files, mapping->device ^ files->last_namespace << 32, tid, mapping->device) ==
           MOUNT_REMOTE;
}

static Fetch *find_fetch(const RemoteFiles *files, const Mapping *mapping)
{
    for (guint i = 0; i < files->fetches->len; i++)
        if (mapping_same_file(&((Fetch *)files->fetches->pdata[i])->file, mapping))
            return files->fetches->pdata[i];
    return NULL;
}

bool remote_files_fetch(RemoteFiles *files, pid_t tid, const Mapping *mapping, Fd *copy)
{
    Fetch *fetch = find_fetch(files, mapping);
    if (!fetch) {
        if (!(fetch = fetch_start(tid, *mapping, process_path(tid, "root").text, mapping->path)))
            return false;
        g_ptr_array_add(files->fetches, fetch);
        g_auto(Spending) spending = budget_spend_waiting(files->patience);
        worker_wait(fetch->worker, (uint64_t)MAX(files->patience->left_ns, 0));
    }
    fetch->asked_ns = clock_now_ns();
    if (!worker_wait(fetch->worker, 0))
        return false;
    *copy = fd_steal(&fetch->copy);
    g_ptr_array_remove_fast(files->fetches, fetch);
    return true;
}

bool remote_files_is_fetching(RemoteFiles *files, const Mapping *mapping)
{
    Fetch *fetch = find_fetch(files, mapping);
    if (!fetch)
        return workers_are_exhausted();
    fetch->asked_ns = clock_now_ns();
    return !worker_wait(fetch->worker, 0);
}

void remote_files_tidy_up(RemoteFiles *files, uint64_t now_ns)
{
    if (now_ns > files->devices_cleared_ns + DEVICE_TRUST_S * NS_PER_S) {
        g_hash_table_remove_all(files->devices.entries);
        files->devices_cleared_ns = now_ns;
    }
    for (guint i = files->fetches->len; i-- > 0;) {
        const Fetch *fetch = files->fetches->pdata[i];
        if (now_ns > fetch->asked_ns + UNCLAIMED_S * NS_PER_S && worker_wait(fetch->worker, 0))
            g_ptr_array_remove_index_fast(files->fetches, i);
    }
}

Fd remote_file_open(const char *root, const char *path)
{
    Fetch *fetch = fetch_start(0, (Mapping){0}, root, path);
    if (!fetch)
        return -1;
    g_autoptr(Worker) worker = fetch->worker;
    for (size_t seen = 0; !worker_wait(worker, SILENCE_MS * NS_PER_MS); seen = fetch->progress)
        if (fetch->progress == seen)
            return -1;
    return fd_steal(&fetch->copy);
}
