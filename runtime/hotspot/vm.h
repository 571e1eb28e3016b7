/* One HotSpot process, and where its structures keep their fields. libjvm publishes that for debuggers, in
 * gHotSpotVMStructs and gHotSpotVMTypes. Releases are told apart by which fields they have. */
#pragma once

#include "base/cursor.h"
#include "unwind/target/address_space.h"

/* vm.c has HotSpot's names for these. */
typedef enum {
    VM_MAJOR_VERSION,
    VM_FLAGS,
    VM_FLAG_COUNT,
    VM_HEAP,
    VM_CODE_HEAP,
    VM_CODE_HEAPS,
    VM_INTERPRETER,
    VM_CALL_STUB_RETURN,
    VM_THREAD_LIST,
    VM_FIRST_THREAD,
    VM_THREAD_COUNT,
    VM_OOP_BASE,
    VM_OOP_SHIFT,
    VM_CLASS_BASE,
    VM_CLASS_SHIFT,
    FLAG_NAME,
    FLAG_ADDRESS,
    HEAP_IS_COLLECTING,
    ARRAY_LENGTH,
    ARRAY_DATA,
    SPACE_LOW,
    SPACE_LIMIT,
    CODE_HEAP_MEMORY,
    CODE_HEAP_SEGMENT_MAP,
    CODE_HEAP_SEGMENT_SHIFT,
    QUEUE_BUFFER,
    QUEUE_END,
    CODELET_SIZE,
    CODELET_DESCRIPTION,
    BLOB_NAME,
    BLOB_SIZE,
    BLOB_FRAME_WORDS,
    BLOB_FRAME_COMPLETE,
    BLOB_CODE,
    BLOB_DATA,
    BLOB_MUTABLE_DATA,
    BLOB_RELOCATION_SIZE,
    NMETHOD_METHOD,
    NMETHOD_COMPILE_ID,
    NMETHOD_IMMUTABLE_DATA,
    NMETHOD_METADATA,
    NMETHOD_SCOPES,
    NMETHOD_PC_DESCS,
    NMETHOD_DEPENDENCIES,
    NMETHOD_DEOPT_HANDLER,
    NMETHOD_DEOPT_MH_HANDLER,
    NMETHOD_ORIGINAL_PC,
    PC_DESC_OFFSET,
    PC_DESC_SCOPE,
    METHOD_CONST,
    CONST_METHOD_POOL,
    CONST_METHOD_WORDS,
    CONST_METHOD_FLAGS,
    CONST_METHOD_CODE_SIZE,
    CONST_METHOD_NAME,
    POOL_CLASS,
    POOL_SOURCE_FILE,
    CLASS_NAME,
    CLASS_SUPER,
    CLASS_POOL,
    CLASS_SOURCE_FILE,
    CLASS_FIELDS,
    CLASS_FIELD_STREAM,
    SYMBOL_LENGTH,
    SYMBOL_BODY,
    THREAD_LIST_LENGTH,
    THREAD_LIST_THREADS,
    THREAD_NEXT,
    THREAD_OS_THREAD,
    THREAD_OBJECT,
    THREAD_STATE,
    THREAD_ANCHOR,
    THREAD_STACK_BASE,
    THREAD_STACK_SIZE,
    THREAD_PENDING_MONITOR,
    THREAD_WAITING_MONITOR,
    THREAD_OWNER_ID,
    THREAD_LOCK_STACK,
    OS_THREAD_ID,
    ANCHOR_SP,
    ANCHOR_PC,
    ANCHOR_FP,
    LOCK_STACK_TOP,
    LOCK_STACK_BASE,
    MONITOR_OBJECT,
    MONITOR_OWNER,
    MONITOR_STACK_LOCKER,
    VM_FIELD_COUNT,
} VmField;

typedef enum {
    SIZE_OF_FLAG,
    SIZE_OF_HEAP_BLOCK,
    SIZE_OF_NMETHOD,
    SIZE_OF_PC_DESC,
    SIZE_OF_CONST_METHOD,
    SIZE_OF_POOL,
    VM_SIZE_COUNT,
} VmSize;

enum {
    VM_MAX_STRUCT_SIZE = 1024, /* of those above */
    VM_TABLE_SYMBOL_COUNT = 11,
};

typedef struct {
    uint64_t offset; /* or the address, if it is static */
    uint8_t size;    /* 0 if this release lacks it */
    bool is_handle;  /* an OopHandle, which points to the reference */
} VmPlace;

typedef struct {
    AddressSpace *space;
    VmPlace fields[VM_FIELD_COUNT];
    uint32_t sizes[VM_SIZE_COUNT];
    unsigned release; /* 8, 17... */
} Vm;

/* The variables through which the tables are found. */
extern const char *const vm_table_symbols[VM_TABLE_SYMBOL_COUNT];

typedef enum {
    VM_UNREAD, /* try again later */
    VM_KNOWN,
    VM_UNKNOWN,
} VmStatus;

/* Fills in all but `space`. `addresses` are those of vm_table_symbols in the process. */
VmStatus vm_read_tables(Vm *vm, const uint64_t *addresses);

static inline bool vm_has(const Vm *vm, VmField field)
{
    return vm->fields[field].size > 0;
}

/* Of the field in the structure at `base`, which is 0 for a static one. */
static inline uint64_t vm_address(const Vm *vm, uint64_t base, VmField field)
{
    return base + vm->fields[field].offset;
}

bool vm_read(const Vm *vm, uint64_t address, void *bytes, size_t size);

/* Over as much of the `size` bytes as could be read into `buffer`. */
Cursor vm_copy(const Vm *vm, uint64_t address, void *buffer, size_t size);

/* These give 0 for what is missing or cannot be read. A number has up to 8 bytes. */
uint64_t vm_number(const Vm *vm, uint64_t address, size_t size);
uint64_t vm_word(const Vm *vm, uint64_t address);
uint64_t vm_get(const Vm *vm, uint64_t base, VmField field);
uint64_t vm_get_from_copy(const Vm *vm, Cursor copy, VmField field);

/* A short C string, and the text of a Symbol. NULL if it cannot be read. The caller frees. */
char *vm_string(const Vm *vm, uint64_t address);
char *vm_symbol(const Vm *vm, uint64_t address);

/* The Symbol at that index of a ConstantPool, likewise. */
char *vm_pool_symbol(const Vm *vm, uint64_t pool, uint64_t index);

/* Sets `values[i]` to that of the -XX option `names[i]`, which is false if there is none. */
void vm_read_options(const Vm *vm, const char *const *names, size_t count, bool *values);

/* The next number in HotSpot's UNSIGNED5 coding. */
uint32_t vm_unsigned5(Cursor *cursor, bool avoids_zeros);

static inline bool vm_avoids_zeros(const Vm *vm)
{
    return vm->release >= 20;
}
