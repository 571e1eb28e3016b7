#include "kernel-syms/kernel_stack.h"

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
