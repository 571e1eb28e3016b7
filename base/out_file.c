#include "base/out_file.h"

#include "base/error.h"
#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    int error_number;
    const char *fix;
} recording_fixes[] = {
    {ENOENT, "create its directory, or choose another path with -o"},
    {ENOSPC, "free some space, or choose another disk with -o"},
    {EDQUOT, "free some space, or choose another disk with -o"},
    {EFBIG, "raise `ulimit -f`, or record less with -d or -F"},
    {EISDIR, "name a file with -o"},
    {EPIPE, "keep its reader running until the recording ends"},
    {EMFILE, "raise `ulimit -n`"},
};

static const char *fix_for(const OutFile *file, int error_number)
{
    if (!file->old_path)
        return file->name ? file->fix : "send it elsewhere";
    for (size_t i = 0; i < G_N_ELEMENTS(recording_fixes); i++)
        if (recording_fixes[i].error_number == error_number)
            return recording_fixes[i].fix;
    return "choose another path with -o";
}

static bool fail_to_write(const OutFile *file, int error_number, GError **error)
{
    return error_fail(error, "cannot write %s: %s; %s", file->name ?: "the output", g_strerror(error_number),
                      fix_for(file, error_number));
}

static bool fail_to_keep_earlier(const OutFile *file, int error_number, GError **error)
{
    return error_fail(error,
                      "cannot keep the earlier %s as %s: %s; move it away, or choose another path with -o",
                      file->name, file->old_path, g_strerror(error_number));
}

/* Takes the descriptor, which is -1 if errno tells of a failure. */
static bool open_stream(OutFile *file, Fd fd, GError **error)
{
    if (fd >= 0 && !(file->stream = fdopen(fd, "w")))
        fd_close(&fd);
    return file->stream || fail_to_write(file, errno, error);
}

static bool open_draft(OutFile *file, mode_t mode, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(file->path);
    g_autofree char *draft = g_build_filename(directory, ".wallprof-XXXXXX", NULL);
    Fd fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, (int)mode);
    if (fd >= 0)
        file->draft = g_steal_pointer(&draft);
    return open_stream(file, fd, error);
}

static bool rename_draft(OutFile *file, GError **error)
{
    bool moved_earlier = file->old_path && rename(file->path, file->old_path) == 0;
    if (file->old_path && !moved_earlier && errno != ENOENT)
        return fail_to_keep_earlier(file, errno, error);
    if (rename(file->draft, file->path) != 0) {
        fail_to_write(file, errno, error);
        if (moved_earlier)
            rename(file->old_path, file->path);
        return false;
    }
    g_clear_pointer(&file->draft, g_free);
    return true;
}

static void discard(OutFile *file)
{
    if (file->name)
        g_clear_pointer(&file->stream, fclose);
    if (file->draft)
        unlink(file->draft);
    g_clear_pointer(&file->draft, g_free);
}

bool out_file_is_standard(const char *name)
{
    return g_str_equal(name, "-") || g_str_equal(name, "/dev/stdout");
}

/* The descriptor of ours that a path such as /dev/fd/63 stands for, or -1. Nobody can plant these links. */
static int named_descriptor(const char *path)
{
    if (out_file_is_standard(path))
        return STDOUT_FILENO;
    if (g_str_equal(path, "/dev/stderr"))
        return STDERR_FILENO;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    guint64 number;
    bool is_descriptor = (g_str_equal(directory, "/dev/fd") || g_str_equal(directory, "/proc/self/fd")) &&
                         g_ascii_string_to_unsigned(name, 10, 0, INT_MAX, &number, NULL);
    return is_descriptor ? (int)number : -1;
}

/* A descriptor with FD_CLOEXEC was not inherited: wallprof has opened it for itself. */
static Fd duplicate_inherited(int descriptor)
{
    if (fcntl(descriptor, F_GETFD) == 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

bool out_file_open(OutFile *file, const char *name, GError **error)
{
    return out_file_open_for(file, name, "give -o another path", error);
}

bool out_file_open_for(OutFile *file, const char *name, const char *fix, GError **error)
{
    signal(SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails like any other */
    *file = (OutFile){.name = g_strdup(name), .stream = name ? NULL : stdout, .fix = fix};
    if (!name)
        return true;
    /* Opening it anew would write over what others have put there. */
    if (named_descriptor(name) == STDERR_FILENO)
        return open_stream(file, duplicate_inherited(STDERR_FILENO), error);
    struct stat earlier;
    if (stat(name, &earlier) != 0) {
        if (errno != ENOENT)
            return fail_to_write(file, errno, error);
        file->path = g_strdup(name);
        return open_draft(file, DEFFILEMODE, error);
    }
    /* Whoever gave us a descriptor expects to find the output in the file that it has open. */
    if (!S_ISREG(earlier.st_mode) || g_str_has_prefix(name, "/dev/std") ||
        g_str_has_prefix(name, "/dev/fd/") || g_str_has_prefix(name, "/proc/"))
        return open_stream(file, open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE), error);
    file->path = realpath(name, NULL);
    if (!file->path || access(file->path, W_OK) != 0)
        return fail_to_write(file, errno, error);
    return open_draft(file, earlier.st_mode & ACCESSPERMS, error);
}

/* The signals are blocked and drained, not ignored: a launched command would inherit that. */
static bool write_all(OutFile *file, const char *bytes, size_t size, GError **error)
{
    sigset_t fatal, saved;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &saved);

    int error_number = 0;
    for (size_t done = 0; done < size && !error_number;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fileno(file->stream), bytes + done, size - done));
        if (written > 0)
            done += written;
        else
            error_number = written < 0 ? errno : ENOSPC;
    }
    if (error_number == EPIPE || error_number == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return !error_number || fail_to_write(file, error_number, error);
}

static bool can_create(OutFile *file, GError **error)
{
    bool can = open_draft(file, S_IRUSR | S_IWUSR, error) && write_all(file, "", 1, error);
    discard(file);
    return can;
}

static bool can_keep_earlier(const OutFile *file, GError **error)
{
    struct stat status;
    if (lstat(file->old_path, &status) != 0)
        return errno == ENOENT || fail_to_keep_earlier(file, errno, error);
    return !S_ISDIR(status.st_mode) || fail_to_keep_earlier(file, EISDIR, error);
}

static bool open_unless_terminal(OutFile *file, Fd fd, GError **error)
{
    return open_stream(file, fd, error) &&
           (!isatty(fd) ||
            error_fail(error, "cannot write %s: it is a terminal; name a file with -o", file->name));
}

bool out_file_open_private(OutFile *file, const char *name, GError **error)
{
    *file = (OutFile){
        .name = g_strdup(name), .path = g_strdup(name), .old_path = g_strconcat(name, ".old", NULL)};
    if (!*name)
        return error_fail(error, "the output has no name; name a file with -o");
    int descriptor = named_descriptor(name);
    if (descriptor >= 0)
        return open_unless_terminal(file, duplicate_inherited(descriptor), error);

    struct stat status;
    if (lstat(name, &status) != 0)
        return errno == ENOENT ? can_create(file, error) : fail_to_write(file, errno, error);
    switch (status.st_mode & S_IFMT) {
    case S_IFREG:
        return can_create(file, error) && can_keep_earlier(file, error);
    case S_IFIFO:
    case S_IFCHR:
        /* O_CREAT makes the kernel apply fs.protected_fifos to a FIFO that another user has planted. */
        return open_unless_terminal(
            file, open(name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, 0600), error);
    case S_IFDIR:
        return fail_to_write(file, EISDIR, error);
    case S_IFLNK:
        return error_fail(
            error, "cannot write %s: it is a symbolic link; remove it, or give the real path with -o", name);
    default:
        return error_fail(error, "cannot write %s: it is a disk or a socket; name a file with -o", name);
    }
}

bool out_file_write(OutFile *file, const void *bytes, size_t size, GError **error)
{
    if (file->stream)
        return write_all(file, bytes, size, error);
    if (open_draft(file, S_IRUSR | S_IWUSR, error) && write_all(file, bytes, size, error) &&
        rename_draft(file, error))
        return true;
    discard(file);
    return false;
}

bool out_file_commit(OutFile *file, GError **error)
{
    /* A network file system may report a failed write only on close. */
    if (file->stream && (fflush(file->stream) != 0 || ferror(file->stream) ||
                         (file->name && fclose(g_steal_pointer(&file->stream)) != 0)))
        return fail_to_write(file, errno, error);
    return !file->draft || rename_draft(file, error);
}

void out_file_clear(OutFile *file)
{
    discard(file);
    g_free(file->name);
    g_free(file->path);
    g_free(file->old_path);
}

bool out_file_is(const char *name, const char *path)
{
    struct stat a, b;
    return name && stat(name, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
