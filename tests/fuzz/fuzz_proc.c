/* The parsers of a thread's /proc files. */
#include "kernel-syms/kernel_stack.h"
#include "proc/parsers.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void check_thread_files(const char *text)
{
    ProcStat stat;
    if (proc_parse_stat(text, &stat))
        g_assert(strnlen(stat.name, sizeof stat.name) < sizeof stat.name && strstr(text, stat.name));
    ProcSyscall call;
    if (proc_parse_syscall(text, &call))
        g_assert(call.number >= PROC_NO_SYSCALL);
    proc_parse_schedstat(text, &(ProcSchedstat){0});
    uint64_t value;
    if (proc_parse_field(text, "Pid:", 10, &value))
        g_assert(g_str_has_prefix(text, "Pid:") || strstr(text, "\nPid:"));
}

static void check_function(const char *function, const char *text)
{
    g_assert(*function && !strpbrk(function, ".+\n") &&
             (strstr(text, function) || g_str_has_prefix(function, "__x64_sys_")));
}

static void check_kernel_stack(const char *text)
{
    g_autofree char *copy = g_strdup(text);
    KernelSymbol frames[4];
    size_t count = kernel_stack_parse(copy, frames, G_N_ELEMENTS(frames));
    for (size_t i = 0; i < count; i++) {
        check_function(frames[i].function, text);
        g_assert(!frames[i].module || strstr(text, frames[i].module));
    }
}

static void check_wchan(const char *text)
{
    g_autofree char *copy = g_strdup(text);
    const char *function = kernel_wchan_parse(copy);
    if (function)
        check_function(function, text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    check_thread_files(text);
    check_kernel_stack(text);
    check_wchan(text);
    return 0;
}
