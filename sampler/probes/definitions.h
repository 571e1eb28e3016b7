/* Kprobes and uprobes as trace events, which threads and children can safely inherit.
 *
 * Events of perf's own kprobe and uprobe PMUs cannot be inherited: the kernel creates the probe anew in the
 * forking task, with that task's privileges and from a name in that task's memory, and the fork fails.
 *
 * A definition patches no code unless a perf event is open on it, but it outlasts its maker. So a process of
 * its own removes them if wallprof is killed, and if that is killed too, the next run does. */
#pragma once

#include "base/fd.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Definitions Definitions;

/* It forks, so call it with one thread. `tracefs` must outlive it. NULL and errno on failure. */
Definitions *definitions_new(Fd tracefs);

/* Close every perf event on them first. */
void definitions_free(Definitions *definitions);

/* Adds a probe to an event, which is made if it is new. `arguments` are a place and what to fetch there, in
 * the syntax of dynamic_events. False and errno on failure. */
bool definitions_add(Definitions *definitions, const char *event, const char *arguments);

uint64_t definitions_event_id(const Definitions *definitions, const char *event);
