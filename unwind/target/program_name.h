/* What to call a module's file. */
#pragma once

#include <sys/types.h>

/* Its own name, unless the process was run through a symbolic link beside it that says something else, as
 * redis-server leads to redis-check-rdb. `root` is as in target_file.h. The caller frees. */
char *program_name_as_run(pid_t pid, const char *root, const char *path);
