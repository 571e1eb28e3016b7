#include "runtime/hotspot/scopes.h"

enum {
    MAX_PC_DESCS_SIZE = 1024 * 1024,
    MAX_INLINING = 128,
    SCOPE_HEADER_SIZE = 15, /* three numbers */
};

uint64_t code_blob_pointer(const Vm *vm, CodeBlob blob, VmField field)
{
    uint64_t value = vm_get_from_copy(vm, blob.header, field);
    return vm->fields[field].size == sizeof value ? value : blob.address + value;
}

typedef struct {
    uint64_t pc_descs;
    uint64_t pc_descs_end;
    uint64_t scopes;
    uint64_t metadata;
} NmethodTables;

/* Release 23 moved the tables out of the blob, and 25 the metadata. */
static NmethodTables find_tables(const Vm *vm, CodeBlob nmethod)
{
    Cursor header = nmethod.header;
    if (!vm_has(vm, NMETHOD_IMMUTABLE_DATA))
        return (NmethodTables){.pc_descs = code_blob_pointer(vm, nmethod, NMETHOD_PC_DESCS),
                               .pc_descs_end = code_blob_pointer(vm, nmethod, NMETHOD_DEPENDENCIES),
                               .scopes = code_blob_pointer(vm, nmethod, NMETHOD_SCOPES),
                               .metadata = code_blob_pointer(vm, nmethod, NMETHOD_METADATA)};
    uint64_t data = vm_get_from_copy(vm, header, NMETHOD_IMMUTABLE_DATA);
    uint64_t scopes = data + vm_get_from_copy(vm, header, NMETHOD_SCOPES);
    uint64_t metadata = vm_has(vm, BLOB_MUTABLE_DATA) ? vm_get_from_copy(vm, header, BLOB_MUTABLE_DATA) +
                                                            vm_get_from_copy(vm, header, BLOB_RELOCATION_SIZE)
                                                      : code_blob_pointer(vm, nmethod, BLOB_DATA) +
                                                            vm_get_from_copy(vm, header, NMETHOD_METADATA);
    return (NmethodTables){.pc_descs = data + vm_get_from_copy(vm, header, NMETHOD_PC_DESCS),
                           .pc_descs_end = scopes,
                           .scopes = scopes,
                           .metadata = metadata};
}

/* The scope of the first PcDesc at or after `offset`, or 0. */
static uint32_t find_scope(const Vm *vm, const NmethodTables *tables, int64_t offset, bool *is_exact)
{
    size_t size = tables->pc_descs_end - tables->pc_descs, stride = vm->sizes[SIZE_OF_PC_DESC];
    g_autofree uint8_t *bytes = size <= MAX_PC_DESCS_SIZE ? g_malloc(size) : NULL;
    if (!bytes || !vm_read(vm, tables->pc_descs, bytes, size))
        return 0;
    for (size_t at = 0; at + stride <= size; at += stride) {
        Cursor desc = cursor_over(bytes + at, stride);
        int32_t found = (int32_t)vm_get_from_copy(vm, desc, PC_DESC_OFFSET);
        uint32_t scope = vm_get_from_copy(vm, desc, PC_DESC_SCOPE);
        *is_exact = found == offset;
        if (found >= offset && scope)
            return scope;
    }
    return 0;
}

static bool add_call(const Vm *vm, JavaMethods *methods, uint64_t address, uint32_t index, GArray *calls)
{
    const JavaMethod *method = java_methods_at(methods, address);
    if (!method)
        return false;
    ScriptFrame call = java_method_call(vm, method, index);
    call.function = g_ref_string_acquire(call.function);
    call.file = g_ref_string_acquire(call.file);
    g_array_append_val(calls, call);
    return true;
}

void scopes_read_outermost(const Vm *vm, JavaMethods *methods, CodeBlob nmethod, GArray *calls)
{
    add_call(vm, methods, vm_get_from_copy(vm, nmethod.header, NMETHOD_METHOD), 0, calls);
}

/* A scope begins with its caller's scope, its method's place in the metadata counted from 1, and its bytecode
 * index plus 1. The index is -1 while a synchronized method takes its lock. */
static bool add_scopes(const Vm *vm, JavaMethods *methods, const NmethodTables *tables, uint32_t scope,
                       GArray *calls)
{
    while (scope && calls->len < MAX_INLINING) {
        uint8_t bytes[SCOPE_HEADER_SIZE];
        Cursor numbers = vm_copy(vm, tables->scopes + scope, bytes, sizeof bytes);
        scope = vm_unsigned5(&numbers, vm_avoids_zeros(vm));
        uint64_t place = vm_unsigned5(&numbers, vm_avoids_zeros(vm));
        uint32_t index = vm_unsigned5(&numbers, vm_avoids_zeros(vm));
        uint64_t method = place ? vm_word(vm, tables->metadata + (place - 1) * sizeof method) : 0;
        if (numbers.failed || !add_call(vm, methods, method, index ? index - 1 : 0, calls))
            return false;
    }
    return scope == 0;
}

bool scopes_read(const Vm *vm, JavaMethods *methods, CodeBlob nmethod, uint64_t pc, bool is_interrupted,
                 GArray *calls)
{
    NmethodTables tables = find_tables(vm, nmethod);
    bool is_exact = false;
    /* A record is at the end of its instruction. */
    uint64_t offset = pc + is_interrupted - code_blob_pointer(vm, nmethod, BLOB_CODE);
    uint32_t scope = find_scope(vm, &tables, (int64_t)offset, &is_exact);
    if (!scope) {
        scopes_read_outermost(vm, methods, nmethod, calls);
        if (calls->len)
            g_array_index(calls, ScriptFrame, 0).line = 0;
    } else if (!add_scopes(vm, methods, &tables, scope, calls)) {
        g_array_set_size(calls, 0);
    }
    return is_exact && scope;
}
