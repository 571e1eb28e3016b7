#include "runtime/v8/layout.h"

#include "unwind/elf/symbol_table.h"

#include <string.h>

#define PREFIX "v8dbg_"
#define VERSION_PREFIX "_ZN2v88internal7Version6"

enum {
    OLDEST_MAJOR = 10, /* Node 18 */
    NEWEST_MAJOR = 14, /* Node 26 */
    MISSING = UINT16_MAX,
    REQUIRED = -1,
};

typedef struct {
    const ElfFile *file;
    GPtrArray *symbols;
    bool lacks_one;
} V8Constants;

/* Names end in a C++ type, which changes from one release to the next, so `name` is only their start. */
static uint16_t lookup(const V8Constants *constants, const char *prefix, const char *name)
{
    for (guint i = 0; i < constants->symbols->len; i++) {
        const Symbol *symbol = constants->symbols->pdata[i];
        if (g_str_has_prefix(symbol->name, prefix) && g_str_has_prefix(symbol->name + strlen(prefix), name)) {
            Cursor value = elf_file_at(constants->file, symbol->address); /* a zero lies in .bss */
            return (uint16_t)cursor_u32(&value);
        }
    }
    return MISSING;
}

static uint16_t constant(V8Constants *constants, const char *name, int otherwise)
{
    uint16_t value = lookup(constants, PREFIX, name);
    constants->lacks_one |= value == MISSING && otherwise == REQUIRED;
    return value == MISSING ? (uint16_t)otherwise : value;
}

static V8Types find_types(V8Constants *constants)
{
    return (V8Types){
        .map = constant(constants, "type_Map__", REQUIRED),
        .first_nonstring = constant(constants, "FirstNonstringType", REQUIRED),
        .function = constant(constants, "type_JSFunction__JS_FUNCTION_TYPE", REQUIRED),
        .shared = constant(constants, "type_SharedFunctionInfo__", REQUIRED),
        .shared_wrapper = constant(constants, "type_SharedFunctionInfoWrapper__", V8_NO_TYPE),
        .scope_info = constant(constants, "type_ScopeInfo__", REQUIRED),
        .script = constant(constants, "type_Script__", REQUIRED),
        .debug_info = constant(constants, "type_DebugInfo__", V8_NO_TYPE),
        .bytecode = constant(constants, "type_BytecodeArray__", REQUIRED),
        .interpreter_data = constant(constants, "type_InterpreterData__", V8_NO_TYPE),
        .code = constant(constants, "type_Code__", REQUIRED),
        .instruction_stream = constant(constants, "type_InstructionStream__", V8_NO_TYPE),
        .bytes = constant(constants, "type_ByteArray__", REQUIRED),
        .trusted_bytes = constant(constants, "type_TrustedByteArray__", V8_NO_TYPE),
    };
}

static V8Offsets find_offsets(V8Constants *constants, unsigned major)
{
    uint16_t inlinings = constant(constants, "DeoptimizationDataInliningPositionsIndex", 7);
    return (V8Offsets){
        .function_shared = constant(constants, "class_JSFunction__shared__", REQUIRED),
        .function_context = constant(constants, "class_JSFunction__context__", REQUIRED),
        .shared_name = constant(constants, "class_SharedFunctionInfo__name_or_scope_info__", REQUIRED),
        .shared_script = constant(constants, "class_SharedFunctionInfo__script_", REQUIRED),
        .shared_flags = constant(constants, "class_SharedFunctionInfo__flags__", REQUIRED),
        .scope_first_local_index = constant(constants, "scopeinfo_idx_first_vars", REQUIRED),
        .code_data = constant(constants, "class_Code__deoptimization_data__", major < 12 ? 16 : 8),
        .code_flags = constant(constants, "class_Code__flags__", 48),
        .code_start = constant(constants, "class_Code__instruction_start__", 40),
        .code_size = constant(constants, "class_Code__instruction_size__", 56),
        .deopt_literals_index = constant(constants, "DeoptimizationDataLiteralArrayIndex", 2),
        .deopt_id_index = constant(constants, "DeoptimizationDataOptimizationIdIndex", 5),
        .deopt_shared_index = inlinings - 1,
        .deopt_inlinings_index = inlinings,
    };
}

static V8Layout describe(V8Constants *constants)
{
    unsigned major = lookup(constants, VERSION_PREFIX, "major_E");
    unsigned minor = lookup(constants, VERSION_PREFIX, "minor_E");
    V8Layout layout = {
        .version = major < 100 && minor < 100 ? (uint16_t)(100 * major + minor) : 0,
        .type = find_types(constants),
        .at = find_offsets(constants, major),
        .baseline_kind = constant(constants, "CodeKindBaseline", REQUIRED),
        .regexp_kind = major < 14 ? 3 : 4,
        .builtin_exit_frame = constant(constants, "frametype_BuiltinExitFrame", REQUIRED),
        .wasm_frame = constant(constants, "frametype_WasmFrame", MISSING),
        .positions_have_flags = major >= 14,
    };
    bool has_whole_pointers = constant(constants, "TaggedSizeLog2", REQUIRED) == 3;
    layout.is_known =
        major >= OLDEST_MAJOR && major <= NEWEST_MAJOR && has_whole_pointers && !constants->lacks_one;
    return layout;
}

V8Layout *v8_layout_find(const ElfFile *file)
{
    /* Every module comes by here, and most are not worth a table of symbols. */
    if (!elf_file_section_has(file, ".dynstr", PREFIX "SmiTag"))
        return NULL;
    SymbolTable *table = symbol_table_new(SYMBOLS_OF_DATA, &file, 1);
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    size_t count;
    const Symbol *symbols = symbol_table_all(table, &count);
    for (size_t i = 0; i < count; i++)
        if (g_str_has_prefix(symbols[i].name, PREFIX) || g_str_has_prefix(symbols[i].name, VERSION_PREFIX))
            g_ptr_array_add(wanted, (Symbol *)&symbols[i]);
    V8Layout layout = describe(&(V8Constants){.file = file, .symbols = wanted});
    symbol_table_free(table);
    return g_memdup2(&layout, sizeof layout);
}
