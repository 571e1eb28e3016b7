#include "base/spool.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Left to the other programs that write to that filesystem. */
#define SPARE_DISK_SIZE (UINT64_C(512) * 1024 * 1024)

struct Spool {
    size_t memory_size;
    GString *latest; /* the bytes from `file_size` on */
    Fd file;
    uint64_t file_size;
    bool file_failed;
};

Spool *spool_new(size_t memory_size)
{
    Spool *spool = g_new(Spool, 1);
    *spool = (Spool){.memory_size = memory_size, .latest = g_string_new(NULL), .file = -1};
    return spool;
}

void spool_free(Spool *spool)
{
    fd_close(&spool->file);
    g_string_free(spool->latest, TRUE);
    g_free(spool);
}

/* Not O_TMPFILE, which overlayfs lacks before Linux 6.10. */
static Fd open_unlinked_file(void)
{
    const char *directory = g_getenv("TMPDIR");
    g_autofree char *path =
        g_build_filename(directory && *directory ? directory : "/var/tmp", "wallprof-XXXXXX", NULL);
    Fd file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}

/* A write past RLIMIT_FSIZE would raise SIGXFSZ. */
static bool has_room(const Spool *spool, size_t size)
{
    struct statvfs disk;
    struct rlimit limit;
    return fstatvfs(spool->file, &disk) == 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize >= SPARE_DISK_SIZE + size &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= spool->file_size + size;
}

static bool move_to_file(Spool *spool)
{
    GString *latest = spool->latest;
    if (spool->file < 0)
        spool->file = open_unlinked_file();
    if (spool->file < 0 || !has_room(spool, latest->len) ||
        pwrite(spool->file, latest->str, latest->len, (off_t)spool->file_size) != (ssize_t)latest->len)
        return false;
    spool->file_size += latest->len;
    g_string_truncate(latest, 0);
    return true;
}

uint64_t spool_append(Spool *spool, const void *bytes, size_t size)
{
    if (!spool->file_failed && spool->latest->len + size >= spool->memory_size)
        spool->file_failed = !move_to_file(spool);
    uint64_t offset = spool->file_size + spool->latest->len;
    g_string_append_len(spool->latest, bytes, (gssize)size);
    return offset;
}

void spool_read(const Spool *spool, uint64_t offset, void *bytes, size_t size)
{
    if (offset >= spool->file_size) {
        memcpy(bytes, spool->latest->str + (offset - spool->file_size), size);
        return;
    }
    ssize_t count = TEMP_FAILURE_RETRY(pread(spool->file, bytes, size, (off_t)offset));
    if (count != (ssize_t)size)
        g_error("cannot read back a temporary file: %s; set TMPDIR to a folder on another disk",
                g_strerror(count < 0 ? errno : EIO));
}
