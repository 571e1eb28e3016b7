/* Bytes behind a path, for code that wants one. The fuzz targets use it too. */
#pragma once

#include "base/fd.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    Fd fd;
    char path[32];
} MemoryFile;

static inline MemoryFile memory_file_new(const void *bytes, size_t size)
{
    MemoryFile file = {.fd = memfd_create("test", 0)};
    g_assert(file.fd >= 0 && (size == 0 || write(file.fd, bytes, size) == (ssize_t)size));
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

static inline void memory_file_clear(MemoryFile *file)
{
    fd_close(&file->fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MemoryFile, memory_file_clear)
