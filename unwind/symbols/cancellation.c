#include "unwind/symbols/cancellation.h"

#include "unwind/target/glibc.h"
#include "unwind/target/module_private.h"

enum {
    FIRST_WITH_SHARED_CANCELLATION = 41,
    MAX_CANCELLATION_SIZE = 256,
};

static bool is_small_syscall_wrapper(Symbolizer *symbolizer, ModuleAddress place)
{
    CodeRange function;
    if (!symbolizer_function_at(symbolizer, place, &function) ||
        function.end - function.start > MAX_CANCELLATION_SIZE)
        return false;
    Code code = elf_file_code_around(place.module->name_file, place.address);
    return code_syscall_place(&code, function) != 0;
}

CancellationFrame glibc_cancellation_frame(Symbolizer *symbolizer, ModuleAddress code,
                                           const SourceFrame *function)
{
    if (!function->unnamed)
        return g_pattern_match_simple("__*syscall_cancel*", function->function) ? CANCELLATION_YES
                                                                                : CANCELLATION_NO;
    if (module_glibc_release(code.module) < FIRST_WITH_SHARED_CANCELLATION)
        return CANCELLATION_NO;
    return is_small_syscall_wrapper(symbolizer, code) ? CANCELLATION_YES : CANCELLATION_IF_CALLING_ONE;
}
