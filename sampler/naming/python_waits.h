/* Python builds all of its waits on one kind of semaphore. The frames of its standard library tell them
 * apart.
 */
#pragma once

#include "sampler/naming/observation.h"

/* Gives the cause the name and kind of the Python object that it waits on, if the frames show one.
 * `in_simple_queue` says that the native stack has a function of SimpleQueue, by its name. */
void python_wait_name(Observation *observation, bool in_simple_queue);

/* An asyncio loop always watches the socket pair by which it is woken. So if it seems to wait on one socket,
 * it has none of its own, and the cause becomes a bare poll. */
void python_wait_name_loop(Observation *observation);
