#include "base/fd.h"

#include "base/kernel_abi.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

void fd_close(Fd *fd)
{
    if (*fd < 0)
        return;
    int saved_errno = errno;
    close(fd_steal(fd));
    errno = saved_errno;
}

void fd_close_from(Fd first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (long fd = first, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++)
        close((Fd)fd);
}

Fd fd_steal(Fd *fd)
{
    Fd stolen = *fd;
    *fd = -1;
    return stolen;
}

G_GNUC_PRINTF(1, 0) static Fd open_formatted(const char *format, va_list arguments)
{
    char path[PATH_MAX];
    if (vsnprintf(path, sizeof path, format, arguments) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

Fd fd_open(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Fd fd = open_formatted(format, arguments);
    va_end(arguments);
    return fd;
}

ssize_t fd_read_text(Fd fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length;
}

char *fd_read_file(size_t *size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_auto(Fd) fd = open_formatted(format, arguments);
    va_end(arguments);
    if (fd < 0)
        return NULL;

    g_autoptr(GString) text = g_string_new(NULL);
    char block[16384];
    ssize_t length;
    while ((length = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0)
        g_string_append_len(text, block, length);
    if (length < 0)
        return NULL;
    if (size)
        *size = text->len;
    return g_string_free(g_steal_pointer(&text), FALSE);
}

ShortPath fd_path(Fd fd)
{
    ShortPath path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

FILE *fd_open_input(const char *name)
{
    if (!g_str_equal(name, "-"))
        return fopen(name, "re");
    Fd fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!file)
        fd_close(&fd);
    return file;
}
