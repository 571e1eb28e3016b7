/* Opens paths that a target chose, which may lead anywhere. */
#pragma once

#include "base/fd.h"

/* Opens a regular file for reading, and nothing else: opening a FIFO or a device can block or have effects.
 * `root` is the directory that stands for "/", also in symbolic links, or empty for our own. */
Fd target_file_open(const char *root, const char *path);

/* The `root` of a thread. The caller frees. */
char *target_file_root(pid_t tid);
