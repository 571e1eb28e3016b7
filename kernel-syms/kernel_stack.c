#include "kernel-syms/kernel_stack.h"

#include <string.h>

/* Ends the name at `text` in place. NULL for a bare address, which is what the kernel prints for want of one.
 */
static const char *take_function(char *text)
{
    text[strcspn(text, ".+ \n")] = '\0';
    return g_ascii_isalpha(*text) || *text == '_' ? text : NULL;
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
