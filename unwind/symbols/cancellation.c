#include "unwind/symbols/cancellation.h"

#include "unwind/elf/plt.h"
#include "unwind/elf/symbol_table.h"
#include "unwind/target/glibc.h"
#include "unwind/target/module_private.h"

#include <string.h>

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

/* NULL unless the instruction at `caller` calls a PLT stub. The caller frees. */
static char *import_called(Symbolizer *symbolizer, ModuleAddress caller)
{
    CodeRange function;
    if (!symbolizer_function_at(symbolizer, caller, &function))
        return NULL;
    Code code = elf_file_code_around(caller.module->name_file, caller.address);
    Call call = code_call_before(&code, caller.address + 1);
    if (call.kind != CALL_DIRECT)
        return NULL;
    size_t count;
    const char *name =
        symbolizer_frames(symbolizer, (ModuleAddress){caller.module, call.address}, &count)->function;
    return g_str_has_suffix(name, PLT_SUFFIX) ? g_strndup(name, strlen(name) - strlen(PLT_SUFFIX)) : NULL;
}

uint64_t glibc_cancellation_entry(Symbolizer *symbolizer, ModuleAddress caller, ModuleAddress shared)
{
    if (module_glibc_release(shared.module) < FIRST_WITH_SHARED_CANCELLATION)
        return 0;
    CodeRange target;
    g_autofree char *name = import_called(symbolizer, caller);
    if (!name || !symbolizer_function_at(symbolizer, shared, &target))
        return 0;
    const ElfFile *file = shared.module->name_file;
    SymbolTable *functions = symbol_table_new(SYMBOLS_OF_CODE, &file, 1);
    Symbol entry = symbol_table_named(functions, name);
    symbol_table_free(functions);
    Code code = elf_file_code_around(file, entry.address);
    CodeRange range = {entry.address, entry.address + MIN(entry.size, MAX_CANCELLATION_SIZE)};
    return code_jumps_to(&code, range, target.start) ? entry.address : 0;
}
