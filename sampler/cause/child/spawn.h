/* The command that a thread is starting, read from its own stack. Until a child's exec is through, and again
 * once it exits, the child itself cannot tell; for a short program that is much of its life. */
#pragma once

#include "sampler/cause/common/inquiry.h"

/* For a thread inside glibc's posix_spawn, which system and popen use too. NULL if it is not found. */
char *spawn_command(const Inquiry *inquiry);

/* For a thread that waits inside system. NULL if it is not found. */
char *spawn_system_command(const Inquiry *inquiry);
