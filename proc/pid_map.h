/* Translates the thread IDs in a target's memory and arguments, which are of its own PID namespace. */
#pragma once

#include <sys/types.h>

typedef struct PidMap PidMap;
PidMap *pid_map_new(void);
void pid_map_free(PidMap *map);

/* Our ID for what the thread `viewer` calls `inner`. From another namespace, only the viewer's own process
 * and its parent, children and siblings are found; anything else gives 0. The thread may not exist. */
pid_t pid_map_translate(PidMap *map, pid_t viewer, pid_t inner);

/* What a thread calls itself: the last number of its NSpid line. 0 if it has gone. */
pid_t pid_map_inner_id(pid_t tid);
