#include "kernel-syms/kernel_stack.h"

#include "kernel-syms/syscalls.h"

#include <string.h>

/* A system call with no arguments is one function under an x86 kernel's 32-bit and 64-bit names, and the
 * kernel may print either. */
static char *prefer_native_alias(char *name)
{
    static const char *const calls[] = {
        "pause",        "sync",   "fork",    "vfork",      "sched_yield",  "restart_syscall",
        "rt_sigreturn", "setsid", "vhangup", "munlockall", "inotify_init", NULL};
    static const char alias[] = "__ia32_sys_", native[] = "__x64_sys_";
    if (!g_str_has_prefix(name, alias) || !g_strv_contains(calls, name + strlen(alias)))
        return name;
    return memcpy(name + sizeof alias - sizeof native, native, sizeof native - 1);
}

/* Ends the name at `text` in place. NULL for a bare address, which is what the kernel prints for want of one.
 */
static const char *take_function(char *text)
{
    text[strcspn(text, ".+ \n")] = '\0';
    return g_ascii_isalpha(*text) || *text == '_' ? prefer_native_alias(text) : NULL;
}

/* "[<0>] ext4_sync_file+0x14f/0x3a0 [ext4]" */
static bool parse_frame(char *line, KernelSymbol *frame)
{
    char *function = strstr(line, "] ");
    if (!function)
        return false;
    function += 2;
    char *module = strchr(function, '[');
    if (module) {
        module++;
        module[strcspn(module, " ]")] = '\0';
    }
    *frame = (KernelSymbol){.function = take_function(function), .module = module};
    return frame->function != NULL;
}

size_t kernel_stack_parse(char *text, KernelSymbol *frames, size_t capacity)
{
    size_t count = 0;
    while (text && count < capacity)
        count += parse_frame(strsep(&text, "\n"), &frames[count]);
    return count;
}

const char *kernel_wchan_parse(char *text)
{
    return take_function(text);
}

/* A call's entry point leaves no frame if it ends by jumping to the function that does the work. */
static const char *syscall_served_by(const char *function)
{
    static const char *const prefixes[] = {"__x64_sys_", "__arm64_sys_", "__do_sys_",
                                           "__se_sys_",  "__sys_",       "ksys_"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(function, prefixes[i]))
            return function + strlen(prefixes[i]);
    if (g_str_equal(function, "do_readv") || g_str_equal(function, "do_writev"))
        return function + strlen("do_");
    return g_str_has_suffix(function, "_restart") || g_str_equal(function, "do_restart_poll")
               ? "restart_syscall"
               : NULL;
}

bool kernel_stack_syscall(char *text, long *number)
{
    KernelSymbol frames[64];
    const char *name = NULL;
    for (size_t i = kernel_stack_parse(text, frames, G_N_ELEMENTS(frames)); !name && i-- > 0;)
        name = syscall_served_by(frames[i].function);
    *number = name ? syscall_number(name) : -1;
    return *number >= 0;
}
