/* A descriptor that closes with its scope: `g_auto(Fd) fd = open(...)`. */
#pragma once

#include <glib.h>
#include <stdio.h>
#include <sys/types.h>

typedef int Fd;

/* Closes `*fd` if it is open, and sets it to -1. Keeps errno. */
void fd_close(Fd *fd);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fd, fd_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Closes `first` and every higher descriptor. Safe between fork and exec. */
void fd_close_from(Fd first);

/* Takes the descriptor out of its guard. */
Fd fd_steal(Fd *fd);

/* Opens a formatted path read-only and close-on-exec. -1 and errno on failure. */
Fd fd_open(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Opens a file that the user named, for reading. "-" is standard input. NULL and errno on failure. */
FILE *fd_open_input(const char *name);

/* A path by which calls that take no descriptor reach its file. */
typedef struct {
    char text[80];
} ShortPath;
ShortPath fd_path(Fd fd);

/* One read from offset 0, ended with a NUL: what a short /proc file needs. Its length, or -1 and errno. */
ssize_t fd_read_text(Fd fd, char *text, size_t size);

/* The whole file at a formatted path, ended with a NUL, or NULL and errno. `size` may be NULL. */
char *fd_read_file(size_t *size, const char *format, ...) G_GNUC_PRINTF(2, 3);
