/* Finds a close relative that has a pipe or socket as its standard input, output or error. The child of a
 * popen may be gone in a millisecond, so it cannot wait for a search of all processes. */
#pragma once

#include "proc/descriptor.h"

/* The one among the newest children of the thread `parent` that reads from `stream`, or else writes to it. 0
 * if there is none, or several. */
pid_t streams_find_child(pid_t parent, const Descriptor *stream, bool reads);
