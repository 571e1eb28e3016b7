#include "runtime/hotspot/vm.h"

#include "runtime/peek.h"

#include <string.h>

enum {
    MAX_ROWS = 8192,
    MAX_ROW_SIZE = 128,
    MAX_STRING_SIZE = 128,
    MAX_SYMBOL_SIZE = 1024,
    OLDEST_RELEASE = 8,
    NEWEST_RELEASE = 25,
};

typedef enum {
    STRUCTS,
    STRUCT_STRIDE,
    STRUCT_CLASS,
    STRUCT_FIELD,
    STRUCT_TYPE,
    STRUCT_OFFSET,
    STRUCT_ADDRESS,
    TYPES,
    TYPE_STRIDE,
    TYPE_NAME,
    TYPE_SIZE,
} TableSymbol;

const char *const vm_table_symbols[VM_TABLE_SYMBOL_COUNT] = {
    [STRUCTS] = "gHotSpotVMStructs",
    [STRUCT_STRIDE] = "gHotSpotVMStructEntryArrayStride",
    [STRUCT_CLASS] = "gHotSpotVMStructEntryTypeNameOffset",
    [STRUCT_FIELD] = "gHotSpotVMStructEntryFieldNameOffset",
    [STRUCT_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
    [STRUCT_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
    [STRUCT_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
    [TYPES] = "gHotSpotVMTypes",
    [TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
    [TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
    [TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

/* Each name that a field has had. One that begins with a question mark is missing from some releases. */
static const char *const field_names[VM_FIELD_COUNT] = {
    [VM_MAJOR_VERSION] = "Abstract_VM_Version::_vm_major_version",
    [VM_FLAGS] = "JVMFlag::flags Flag::flags",
    [VM_FLAG_COUNT] = "JVMFlag::numFlags Flag::numFlags",
    [VM_HEAP] = "Universe::_collectedHeap",
    [VM_CODE_HEAP] = "? CodeCache::_heap",
    [VM_CODE_HEAPS] = "? CodeCache::_heaps",
    [VM_INTERPRETER] = "AbstractInterpreter::_code",
    [VM_CALL_STUB_RETURN] = "StubRoutines::_call_stub_return_address",
    [VM_THREAD_LIST] = "? ThreadsSMRSupport::_java_thread_list",
    [VM_FIRST_THREAD] = "? Threads::_thread_list",
    [VM_THREAD_COUNT] = "Threads::_number_of_threads",
    [VM_OOP_BASE] = "CompressedOops::_base CompressedOops::_narrow_oop._base Universe::_narrow_oop._base",
    [VM_OOP_SHIFT] = "CompressedOops::_shift CompressedOops::_narrow_oop._shift Universe::_narrow_oop._shift",
    [VM_CLASS_BASE] = ("CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base "
                       "Universe::_narrow_klass._base"),
    [VM_CLASS_SHIFT] = ("CompressedKlassPointers::_shift CompressedKlassPointers::_narrow_klass._shift "
                        "Universe::_narrow_klass._shift"),
    [FLAG_NAME] = "JVMFlag::_name Flag::_name",
    [FLAG_ADDRESS] = "JVMFlag::_addr Flag::_addr",
    [HEAP_IS_COLLECTING] = "? CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active",
    [ARRAY_LENGTH] = "GrowableArrayBase::_len GenericGrowableArray::_len",
    [ARRAY_DATA] = "GrowableArray<int>::_data",
    [SPACE_LOW] = "VirtualSpace::_low",
    [SPACE_LIMIT] = "VirtualSpace::_high_boundary",
    [CODE_HEAP_MEMORY] = "CodeHeap::_memory",
    [CODE_HEAP_SEGMENT_MAP] = "CodeHeap::_segmap",
    [CODE_HEAP_SEGMENT_SHIFT] = "CodeHeap::_log2_segment_size",
    [QUEUE_BUFFER] = "StubQueue::_stub_buffer",
    [QUEUE_END] = "StubQueue::_queue_end",
    [CODELET_SIZE] = "InterpreterCodelet::_size",
    [CODELET_DESCRIPTION] = "InterpreterCodelet::_description",
    [BLOB_NAME] = "CodeBlob::_name",
    [BLOB_SIZE] = "CodeBlob::_size",
    [BLOB_FRAME_WORDS] = "CodeBlob::_frame_size",
    [BLOB_FRAME_COMPLETE] = "CodeBlob::_frame_complete_offset",
    [BLOB_CODE] = "CodeBlob::_code_begin CodeBlob::_code_offset",
    [BLOB_DATA] = "CodeBlob::_data_offset",
    [BLOB_MUTABLE_DATA] = "? CodeBlob::_mutable_data",
    [BLOB_RELOCATION_SIZE] = "? CodeBlob::_relocation_size",
    [NMETHOD_METHOD] = "nmethod::_method CompiledMethod::_method",
    [NMETHOD_COMPILE_ID] = "nmethod::_compile_id",
    [NMETHOD_IMMUTABLE_DATA] = "? nmethod::_immutable_data",
    [NMETHOD_METADATA] = "? nmethod::_metadata_offset",
    [NMETHOD_SCOPES] = "nmethod::_scopes_data_offset CompiledMethod::_scopes_data_begin",
    [NMETHOD_PC_DESCS] = "nmethod::_scopes_pcs_offset",
    [NMETHOD_DEPENDENCIES] = "? nmethod::_dependencies_offset",
    [NMETHOD_DEOPT_HANDLER] =
        "nmethod::_deopt_handler_offset CompiledMethod::_deopt_handler_begin nmethod::_deoptimize_offset",
    [NMETHOD_DEOPT_MH_HANDLER] = ("nmethod::_deopt_mh_handler_offset CompiledMethod::_deopt_mh_handler_begin "
                                  "nmethod::_deoptimize_mh_offset"),
    [NMETHOD_ORIGINAL_PC] = "nmethod::_orig_pc_offset",
    [PC_DESC_OFFSET] = "PcDesc::_pc_offset",
    [PC_DESC_SCOPE] = "PcDesc::_scope_decode_offset",
    [METHOD_CONST] = "Method::_constMethod",
    [CONST_METHOD_POOL] = "ConstMethod::_constants",
    [CONST_METHOD_WORDS] = "ConstMethod::_constMethod_size",
    [CONST_METHOD_FLAGS] = "ConstMethod::_flags._flags ConstMethod::_flags",
    [CONST_METHOD_CODE_SIZE] = "ConstMethod::_code_size",
    [CONST_METHOD_NAME] = "ConstMethod::_name_index",
    [POOL_CLASS] = "ConstantPool::_pool_holder",
    [POOL_SOURCE_FILE] = "? ConstantPool::_source_file_name_index",
    [CLASS_NAME] = "Klass::_name",
    [CLASS_SUPER] = "Klass::_super",
    [CLASS_POOL] = "InstanceKlass::_constants",
    [CLASS_SOURCE_FILE] = "? InstanceKlass::_source_file_name_index",
    [CLASS_FIELDS] = "? InstanceKlass::_fields",
    [CLASS_FIELD_STREAM] = "? InstanceKlass::_fieldinfo_stream",
    [SYMBOL_LENGTH] = "Symbol::_length",
    [SYMBOL_BODY] = "Symbol::_body",
    [THREAD_LIST_LENGTH] = "? ThreadsList::_length",
    [THREAD_LIST_THREADS] = "? ThreadsList::_threads",
    [THREAD_NEXT] = "? JavaThread::_next",
    [THREAD_OS_THREAD] = "Thread::_osthread JavaThread::_osthread",
    [THREAD_OBJECT] = "JavaThread::_threadObj",
    [THREAD_STATE] = "JavaThread::_thread_state",
    [THREAD_ANCHOR] = "JavaThread::_anchor",
    [THREAD_STACK_BASE] = "JavaThread::_stack_base Thread::_stack_base",
    [THREAD_STACK_SIZE] = "JavaThread::_stack_size Thread::_stack_size",
    [THREAD_PENDING_MONITOR] = "JavaThread::_current_pending_monitor Thread::_current_pending_monitor",
    [THREAD_WAITING_MONITOR] = "? JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor",
    [THREAD_OWNER_ID] = "? JavaThread::_monitor_owner_id",
    [THREAD_LOCK_STACK] = "? JavaThread::_lock_stack",
    [OS_THREAD_ID] = "OSThread::_thread_id",
    [ANCHOR_SP] = "JavaFrameAnchor::_last_Java_sp",
    [ANCHOR_PC] = "JavaFrameAnchor::_last_Java_pc",
    [ANCHOR_FP] = "JavaFrameAnchor::_last_Java_fp",
    [LOCK_STACK_TOP] = "? LockStack::_top",
    [LOCK_STACK_BASE] = "? LockStack::_base[0]",
    [MONITOR_OBJECT] = "ObjectMonitor::_object",
    [MONITOR_OWNER] = "ObjectMonitor::_owner",
    [MONITOR_STACK_LOCKER] = "? ObjectMonitor::_stack_locker",
};

static const char *const type_names[VM_SIZE_COUNT][2] = {
    [SIZE_OF_FLAG] = {"JVMFlag", "Flag"},         [SIZE_OF_HEAP_BLOCK] = {"HeapBlock", ""},
    [SIZE_OF_NMETHOD] = {"nmethod", ""},          [SIZE_OF_PC_DESC] = {"PcDesc", ""},
    [SIZE_OF_CONST_METHOD] = {"ConstMethod", ""}, [SIZE_OF_POOL] = {"ConstantPool", ""},
};

bool vm_read(const Vm *vm, uint64_t address, void *bytes, size_t size)
{
    return peek_exactly(vm->space, address, bytes, size);
}

Cursor vm_copy(const Vm *vm, uint64_t address, void *buffer, size_t size)
{
    return cursor_over(buffer, address && size ? address_space_read(vm->space, address, buffer, size) : 0);
}

uint64_t vm_number(const Vm *vm, uint64_t address, size_t size)
{
    return peek_number(vm->space, address, size);
}

uint64_t vm_word(const Vm *vm, uint64_t address)
{
    return peek_word(vm->space, address);
}

uint64_t vm_get(const Vm *vm, uint64_t base, VmField field)
{
    return vm_number(vm, vm_address(vm, base, field), vm->fields[field].size);
}

uint64_t vm_get_from_copy(const Vm *vm, Cursor copy, VmField field)
{
    return peek_field(copy.next, copy.left, vm->fields[field].offset, vm->fields[field].size);
}

char *vm_string(const Vm *vm, uint64_t address)
{
    char text[MAX_STRING_SIZE];
    size_t size = address ? address_space_read(vm->space, address, text, sizeof text) : 0;
    return size ? g_strndup(text, size) : NULL;
}

char *vm_symbol(const Vm *vm, uint64_t address)
{
    char text[MAX_SYMBOL_SIZE];
    size_t size = address ? vm_get(vm, address, SYMBOL_LENGTH) : 0;
    size = MIN(size, sizeof text);
    bool is_text =
        size && vm_read(vm, vm_address(vm, address, SYMBOL_BODY), text, size) && !memchr(text, 0, size);
    return is_text ? g_strndup(text, size) : NULL;
}

char *vm_pool_symbol(const Vm *vm, uint64_t pool, uint64_t index)
{
    return index ? vm_symbol(vm, vm_word(vm, pool + vm->sizes[SIZE_OF_POOL] + index * sizeof pool)) : NULL;
}

uint32_t vm_unsigned5(Cursor *cursor, bool avoids_zeros)
{
    const unsigned last_below = 192, most_bytes = 5, bits = 6;
    uint32_t sum = 0;
    for (unsigned i = 0; i < most_bytes; i++) {
        uint32_t byte = cursor_u8(cursor);
        sum += (byte - avoids_zeros) << (bits * i);
        if (byte < last_below)
            break;
    }
    return sum;
}

static uint64_t word_in(Cursor row, uint64_t column)
{
    return peek_field(row.next, row.left, column, sizeof(uint64_t));
}

static char *text_in(const Vm *vm, Cursor row, uint64_t column)
{
    return vm_string(vm, word_in(row, column));
}

/* From each type's name to its size. */
static GHashTable *read_types(const Vm *vm, const uint64_t *table)
{
    GHashTable *sizes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint8_t bytes[MAX_ROW_SIZE];
    for (uint64_t i = 0; i < MAX_ROWS; i++) {
        Cursor row = vm_copy(vm, table[TYPES] + i * table[TYPE_STRIDE], bytes, sizeof bytes);
        char *name = text_in(vm, row, table[TYPE_NAME]);
        if (!name)
            break;
        g_hash_table_insert(sizes, name, GSIZE_TO_POINTER(word_in(row, table[TYPE_SIZE])));
    }
    return sizes;
}

static size_t size_of(GHashTable *sizes, const char *type)
{
    return type ? GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, type)) : 0;
}

/* From each name in field_names to its VmPlace. */
static GHashTable *list_wanted_fields(Vm *vm)
{
    GHashTable *wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (VmField field = 0; field < VM_FIELD_COUNT; field++) {
        g_autofree char **names = g_strsplit(field_names[field], " ", -1);
        for (char **name = names; *name; name++)
            g_hash_table_insert(wanted, *name, &vm->fields[field]);
    }
    return wanted;
}

/* False unless it got to the row without a name, which ends the table. */
static bool read_fields(Vm *vm, const uint64_t *table, GHashTable *sizes)
{
    g_autoptr(GHashTable) wanted = list_wanted_fields(vm);
    uint8_t bytes[MAX_ROW_SIZE];
    for (uint64_t i = 0; i < MAX_ROWS; i++) {
        Cursor row = vm_copy(vm, table[STRUCTS] + i * table[STRUCT_STRIDE], bytes, sizeof bytes);
        g_autofree char *class = text_in(vm, row, table[STRUCT_CLASS]);
        g_autofree char *field = text_in(vm, row, table[STRUCT_FIELD]);
        if (!class || !field)
            return i > 0 && row.left > 0 && word_in(row, table[STRUCT_CLASS]) == 0;
        g_autofree char *name = g_strconcat(class, "::", field, NULL);
        VmPlace *place = g_hash_table_lookup(wanted, name);
        if (!place)
            continue;
        g_autofree char *type = text_in(vm, row, table[STRUCT_TYPE]);
        size_t size = size_of(sizes, type);
        *place = (VmPlace){
            .offset = word_in(row, table[STRUCT_ADDRESS]) ?: word_in(row, table[STRUCT_OFFSET]),
            .size = size > 0 && size < sizeof(uint64_t) ? size : sizeof(uint64_t),
            .is_handle = g_strcmp0(type, "OopHandle") == 0,
        };
    }
    return false;
}

static bool has_all_it_needs(const Vm *vm)
{
    for (VmField field = 0; field < VM_FIELD_COUNT; field++)
        if (!vm_has(vm, field) && field_names[field][0] != '?')
            return false;
    for (VmSize type = 0; type < VM_SIZE_COUNT; type++)
        if (vm->sizes[type] == 0 || vm->sizes[type] > VM_MAX_STRUCT_SIZE)
            return false;
    return true;
}

VmStatus vm_read_tables(Vm *vm, const uint64_t *addresses)
{
    uint64_t table[VM_TABLE_SYMBOL_COUNT];
    for (size_t i = 0; i < VM_TABLE_SYMBOL_COUNT; i++)
        if (!vm_read(vm, addresses[i], &table[i], sizeof *table))
            return VM_UNREAD;
    g_autoptr(GHashTable) sizes = read_types(vm, table);
    if (!read_fields(vm, table, sizes))
        return VM_UNREAD;
    for (VmSize type = 0; type < VM_SIZE_COUNT; type++)
        vm->sizes[type] = size_of(sizes, type_names[type][0]) ?: size_of(sizes, type_names[type][1]);
    /* Release 8 gives the version of HotSpot, which is 25. */
    vm->release = vm_has(vm, VM_CODE_HEAP) ? OLDEST_RELEASE : vm_get(vm, 0, VM_MAJOR_VERSION);
    return has_all_it_needs(vm) && vm->release >= OLDEST_RELEASE && vm->release <= NEWEST_RELEASE
               ? VM_KNOWN
               : VM_UNKNOWN;
}

void vm_read_options(const Vm *vm, const char *const *names, size_t count, bool *values)
{
    memset(values, 0, count * sizeof *values);
    uint64_t flags = vm_get(vm, 0, VM_FLAGS), flag_count = vm_get(vm, 0, VM_FLAG_COUNT);
    for (uint64_t i = 0; i < MIN(flag_count, MAX_ROWS); i++) {
        uint64_t flag = flags + i * vm->sizes[SIZE_OF_FLAG];
        g_autofree char *name = vm_string(vm, vm_get(vm, flag, FLAG_NAME));
        for (size_t wanted = 0; name && wanted < count; wanted++)
            if (strcmp(name, names[wanted]) == 0)
                values[wanted] = vm_number(vm, vm_get(vm, flag, FLAG_ADDRESS), 1);
    }
}
