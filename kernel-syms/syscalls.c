#include "kernel-syms/syscalls.h"

#include <glib.h>
#include <sys/syscall.h>

static const char *const names[] = {
#include "syscall_names.inc"
};

/* Calls that can block and are newer than the oldest headers that we build with. All CPUs number them alike.
 */
static const char *newer_name(long number)
{
    switch (number) {
    case 436:
        return "close_range";
    case 437:
        return "openat2";
    case 439:
        return "faccessat2";
    case 441:
        return "epoll_pwait2";
    case 449:
        return "futex_waitv";
    case 455:
        return "futex_wait";
    default:
        return NULL;
    }
}

const char *syscall_name(long number)
{
    const char *name = number >= 0 && number < (long)G_N_ELEMENTS(names) ? names[number] : NULL;
    return name ? name : newer_name(number);
}

long syscall_number(const char *name)
{
    for (long number = 0; number < (long)G_N_ELEMENTS(names); number++)
        if (g_strcmp0(names[number], name) == 0)
            return number;
    return -1;
}
