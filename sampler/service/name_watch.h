/* Finds processes by name, now and as they appear. */
#pragma once

#include "proc/process.h"

/* As `ps` shows it, or as its file has it. Never true of wallprof itself. */
bool name_is_of_process(const char *name, pid_t pid);

typedef struct NameWatch NameWatch;

/* The names must outlive it. */
NameWatch *name_watch_new(const GPtrArray *names);
void name_watch_free(NameWatch *watch);

/* Processes with one of the names. A process gets its name at an exec, which may be long after its birth, so
 * each is looked at again and again, ever more seldom. A match is thus returned now and then, not each time.
 */
PidList *name_watch_look(NameWatch *watch, uint64_t now_ns);
