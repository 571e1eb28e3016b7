/* Files on FUSE, NFS and the like. Any open, read or page fault there can block for ever, so a worker copies
 * the file into memory, and only the copy is mapped. One of over 256 MiB is not copied. */
#pragma once

#include "base/budget.h"
#include "base/fd.h"
#include "proc/maps.h"

typedef struct RemoteFiles RemoteFiles;

/* Its waits are charged to `patience`. */
RemoteFiles *remote_files_new(Budget *patience);
void remote_files_free(RemoteFiles *files);

/* Whether the mapping is of such a file. */
bool remote_files_include(RemoteFiles *files, pid_t tid, const Mapping *mapping);

/* False while the copy is under way: ask again later. Else `copy` is set, to -1 if the file is out of reach.
 */
bool remote_files_fetch(RemoteFiles *files, pid_t tid, const Mapping *mapping, Fd *copy);

/* Whether asking for that file now would only be told to wait. Its path is not looked at. */
bool remote_files_is_fetching(RemoteFiles *files, const Mapping *mapping);

/* Drops the copies that nobody came back for. */
void remote_files_tidy_up(RemoteFiles *files, uint64_t now_ns);

/* As target_file_open, but it gives up when the file system has been silent for half a second. */
Fd remote_file_open(const char *root, const char *path);
