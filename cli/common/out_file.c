#include "cli/common/out_file.h"

#include "base/error.h"
#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NEW_FILE_MODE = 0666,
    PERMISSION_BITS = 0777,
};

static bool fail_to_write(const OutFile *file, GError **error)
{
    return error_fail(error, "cannot write %s: %s; %s", file->name ?: "the output", g_strerror(errno),
                      file->name ? "give -o another path" : "send it elsewhere");
}

/* Links to our own descriptors: whoever opened the file expects to find the output in it. */
static bool names_descriptor(const char *name)
{
    return g_str_has_prefix(name, "/dev/std") || g_str_has_prefix(name, "/dev/fd/") ||
           g_str_has_prefix(name, "/proc/");
}

static FILE *open_draft(OutFile *file, const struct stat *earlier)
{
    file->path = earlier ? realpath(file->name, NULL) : g_strdup(file->name);
    if (!file->path || (earlier && access(file->path, W_OK) != 0))
        return NULL;
    g_autofree char *directory = g_path_get_dirname(file->path);
    g_autofree char *draft = g_build_filename(directory, ".wallprof-XXXXXX", NULL);
    g_auto(Fd) fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC,
                                   earlier ? (int)earlier->st_mode & PERMISSION_BITS : NEW_FILE_MODE);
    if (fd < 0)
        return NULL;
    file->draft = g_steal_pointer(&draft);
    return fdopen(fd_steal(&fd), "w");
}

bool out_file_open(OutFile *file, const char *name, GError **error)
{
    signal(SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails like any other */
    *file = (OutFile){.name = name};
    struct stat earlier;
    if (!name)
        file->stream = stdout;
    else if (stat(name, &earlier) != 0)
        file->stream = errno == ENOENT ? open_draft(file, NULL) : NULL;
    else if (S_ISREG(earlier.st_mode) && !names_descriptor(name))
        file->stream = open_draft(file, &earlier);
    else
        file->stream = fopen(name, "we");
    return file->stream || fail_to_write(file, error);
}

bool out_file_commit(OutFile *file, GError **error)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return fail_to_write(file, error);
    if (file->name && fclose(g_steal_pointer(&file->stream)) != 0)
        return fail_to_write(file, error);
    if (file->draft && rename(file->draft, file->path) != 0)
        return fail_to_write(file, error);
    g_clear_pointer(&file->draft, g_free);
    return true;
}

void out_file_clear(OutFile *file)
{
    if (file->name && file->stream)
        fclose(file->stream);
    if (file->draft)
        unlink(file->draft);
    g_free(file->draft);
    g_free(file->path);
}

bool out_file_is(const char *name, const char *path)
{
    struct stat a, b;
    return name && stat(name, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
