/* System calls of the architecture that wallprof was built for. */
#pragma once

/* NULL for a number that the build's headers did not know. */
const char *syscall_name(long number);
