/* System calls of the architecture that wallprof was built for. */
#pragma once

enum {
    SYSCALL_NUMBER_LIMIT = 1024
};

/* NULL for a number that the build's headers did not know. */
const char *syscall_name(long number);

/* -1 for a name that they did not know. */
long syscall_number(const char *name);
