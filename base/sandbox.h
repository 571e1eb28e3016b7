/* Takes from a process all but what a parser needs. */
#pragma once

#include <stdbool.h>

/* From now on, this process can use its memory and the descriptors that it has. It can open nothing, and
 * signal or trace nobody. Root becomes `nobody`. It must have one thread. False if the kernel refuses. */
bool sandbox_enter(void);
