#include "kernel-syms/syscalls.h"

#include <glib.h>
#include <sys/syscall.h>

static const char *const names[] = {
#include "syscall_names.inc"
};

const char *syscall_name(long number)
{
    return number >= 0 && number < (long)G_N_ELEMENTS(names) ? names[number] : NULL;
}

long syscall_number(const char *name)
{
    for (long number = 0; number < (long)G_N_ELEMENTS(names); number++)
        if (g_strcmp0(names[number], name) == 0)
            return number;
    return -1;
}
