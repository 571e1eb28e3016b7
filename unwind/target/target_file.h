/* Opens paths that a target chose, which may lead anywhere. */
#pragma once

#include "base/fd.h"

/* Opens a regular file for reading, and nothing else: opening a FIFO or a device can block or have effects.
 * `root` is the directory that stands for "/", also in symbolic links, or empty for our own. */
Fd target_file_open(const char *root, const char *path);

/* The `root` of a thread, which is good while that lives. The caller frees. */
char *target_file_root(pid_t tid);

/* Keeps roots open, so that they outlast their threads: one descriptor for each, however many share it. */
typedef struct TargetRoots TargetRoots;

TargetRoots *target_roots_new(void);
void target_roots_free(TargetRoots *roots);

/* The same directory as a `root` that is good while `roots` lives; or unchanged, if too many are held. The
 * caller frees. */
char *target_roots_hold(TargetRoots *roots, const char *root);
