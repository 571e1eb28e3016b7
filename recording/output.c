#include "recording/output.h"

#include "base/error.h"
#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Output {
    char *path;
    char *old_path;
    Fd fd; /* of a regular file, only after the first write */
};

static const struct {
    int error_number;
    const char *fix;
} fixes[] = {
    {ENOENT, "create its directory, or choose another path with -o"},
    {ENOSPC, "free some space, or choose another disk with -o"},
    {EDQUOT, "free some space, or choose another disk with -o"},
    {EFBIG, "raise `ulimit -f`, or record less with -d or -F"},
    {EISDIR, "name a file with -o"},
    {EPIPE, "keep its reader running until the recording ends"},
    {EMFILE, "raise `ulimit -n`"},
};

static bool fail_to_write(const char *path, int error_number, GError **error)
{
    const char *fix = "choose another path with -o";
    for (size_t i = 0; i < G_N_ELEMENTS(fixes); i++)
        if (fixes[i].error_number == error_number)
            fix = fixes[i].fix;
    return error_fail(error, "cannot write %s: %s; %s", path, g_strerror(error_number), fix);
}

static bool fail_to_keep_earlier(const Output *output, int error_number, GError **error)
{
    return error_fail(error,
                      "cannot keep the earlier %s as %s: %s; move it away, or choose another path with -o",
                      output->path, output->old_path, g_strerror(error_number));
}

/* Returns 0 or an errno. The signals are blocked and drained, not ignored: a launched command would inherit
 * that. */
static int write_all(Fd fd, const char *bytes, size_t size)
{
    sigset_t fatal, saved;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &saved);

    int error_number = 0;
    for (size_t done = 0; done < size && !error_number;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes + done, size - done));
        if (written > 0)
            done += written;
        else
            error_number = written < 0 ? errno : ENOSPC;
    }
    if (error_number == EPIPE || error_number == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return error_number;
}

/* A new file beside the output, which goes away with its scope unless its descriptor is taken. */
typedef struct {
    char *path;
    Fd fd;
} Draft;

static void draft_clear(Draft *draft)
{
    if (draft->fd >= 0)
        unlink(draft->path);
    fd_close(&draft->fd);
    g_free(draft->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static bool draft_write(Draft *draft, const Output *output, const void *bytes, size_t size, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(output->path);
    draft->path = g_build_filename(directory, ".wallprof-XXXXXX", NULL);
    draft->fd = mkostemp(draft->path, O_CLOEXEC);
    int error_number = draft->fd < 0 ? errno : write_all(draft->fd, bytes, size);
    return !error_number || fail_to_write(output->path, error_number, error);
}

static bool create_file(Output *output, const void *bytes, size_t size, GError **error)
{
    g_auto(Draft) draft = {.fd = -1};
    if (!draft_write(&draft, output, bytes, size, error))
        return false;
    bool moved_earlier = rename(output->path, output->old_path) == 0;
    if (!moved_earlier && errno != ENOENT)
        return fail_to_keep_earlier(output, errno, error);
    if (rename(draft.path, output->path) != 0) {
        fail_to_write(output->path, errno, error);
        if (moved_earlier)
            rename(output->old_path, output->path);
        return false;
    }
    output->fd = fd_steal(&draft.fd);
    return true;
}

static bool can_create_file(const Output *output, GError **error)
{
    g_auto(Draft) draft = {.fd = -1};
    return draft_write(&draft, output, "", 1, error);
}

static bool can_keep_earlier(const Output *output, GError **error)
{
    struct stat status;
    if (lstat(output->old_path, &status) != 0)
        return errno == ENOENT || fail_to_keep_earlier(output, errno, error);
    return !S_ISDIR(status.st_mode) || fail_to_keep_earlier(output, EISDIR, error);
}

static bool adopt_stream(Output *output, Fd fd, GError **error)
{
    output->fd = fd;
    if (fd < 0)
        return fail_to_write(output->path, errno, error);
    if (isatty(fd))
        return error_fail(error, "cannot write %s: it is a terminal; name a file with -o", output->path);
    return true;
}

/* The descriptor of ours that a path such as /dev/fd/63 stands for, or -1. These links nobody can plant. */
static int named_descriptor(const char *path)
{
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    guint64 number;
    bool is_descriptor = (strcmp(directory, "/dev/fd") == 0 || strcmp(directory, "/proc/self/fd") == 0) &&
                         g_ascii_string_to_unsigned(name, 10, 0, INT_MAX, &number, NULL);
    return is_descriptor ? (int)number : -1;
}

/* One that closes on exec was not inherited: it is something that wallprof has opened for itself. */
static Fd duplicate_inherited(int descriptor)
{
    if (fcntl(descriptor, F_GETFD) == 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

static bool prepare(Output *output, GError **error)
{
    const char *path = output->path;
    if (!*path)
        return error_fail(error, "the output has no name; name a file with -o");
    int descriptor = named_descriptor(path);
    if (descriptor >= 0)
        return adopt_stream(output, duplicate_inherited(descriptor), error);

    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT ? can_create_file(output, error) : fail_to_write(path, errno, error);
    switch (status.st_mode & S_IFMT) {
    case S_IFREG:
        return can_create_file(output, error) && can_keep_earlier(output, error);
    case S_IFIFO:
    case S_IFCHR:
        /* O_CREAT makes the kernel apply fs.protected_fifos to a FIFO that another user has planted. */
        return adopt_stream(output, open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, 0600),
                            error);
    case S_IFDIR:
        return fail_to_write(path, EISDIR, error);
    case S_IFLNK:
        return error_fail(
            error, "cannot write %s: it is a symbolic link; remove it, or give the real path with -o", path);
    default:
        return error_fail(error, "cannot write %s: it is a disk or a socket; name a file with -o", path);
    }
}

Output *output_new(const char *path, GError **error)
{
    g_autoptr(Output) output = g_new(Output, 1);
    *output = (Output){.path = g_strdup(path), .old_path = g_strconcat(path, ".old", NULL), .fd = -1};
    return prepare(output, error) ? g_steal_pointer(&output) : NULL;
}

void output_free(Output *output)
{
    fd_close(&output->fd);
    g_free(output->path);
    g_free(output->old_path);
    g_free(output);
}

bool output_write(Output *output, const void *bytes, size_t size, GError **error)
{
    if (output->fd < 0)
        return create_file(output, bytes, size, error);
    int error_number = write_all(output->fd, bytes, size);
    return !error_number || fail_to_write(output->path, error_number, error);
}

bool output_close(Output *output, GError **error)
{
    /* A network file system may report a failed write only now. */
    return output->fd < 0 || close(fd_steal(&output->fd)) == 0 || fail_to_write(output->path, errno, error);
}
