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

typedef struct HeldRoot HeldRoot;

/* Sets `root`, which the caller frees, to that of the thread, and good until the result is released. The
 * result is NULL for our own root, and if too many are held. */
HeldRoot *target_roots_hold(TargetRoots *roots, pid_t tid, char **root);

/* From any thread. Takes NULL. */
void held_root_release(HeldRoot *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeldRoot, held_root_release)
