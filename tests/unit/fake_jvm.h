/* A made-up HotSpot in our own memory. Its thread runs Shop.main in the interpreter, which has called
 * compiled code of Shop.serve with Shop.pay inlined, and waits for a monitor. The fuzz target uses it too. */
#pragma once

#include "runtime/hotspot/frames.h"
#include "tests/unit/fake_memory.h"
#include "unwind/cpu/registers_x86_64.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FAKE_JVM_SIZE = 128 * 1024,
    /* Every field has an offset of its own, and one structure may lie within another. */
    FAKE_STRUCT_SIZE = 8 * VM_FIELD_COUNT,
    FAKE_MAX_WORDS = 256,
    FAKE_SEGMENT_SHIFT = 11,
    FAKE_CODE_OFFSET = 1024, /* in a blob */
    FAKE_FRAME_SIZE = 48,
    FAKE_ORIGINAL_PC_OFFSET = 8,
    FAKE_WAITER_TID = 77,
    FAKE_OWNER_TID = 78,
};

typedef struct {
    Jvm jvm;
    uint8_t *memory;
    size_t used;
    uint64_t words[FAKE_MAX_WORDS]; /* the addresses of all that was put */
    size_t word_count;
    uint64_t interpreter_pc, compiled_pc, deopt_handler;
    uint64_t stack, interpreted_fp;
    uint64_t main, pay; /* Methods */
    uint64_t waiter;
} FakeJvm;

static inline uint64_t fake_jvm_allocate(FakeJvm *fake, size_t size)
{
    fake->used += size;
    return (uintptr_t)fake->memory + fake->used - size;
}

static inline uint64_t fake_jvm_struct(FakeJvm *fake)
{
    return fake_jvm_allocate(fake, 2 * FAKE_STRUCT_SIZE);
}

static inline uint64_t fake_jvm_put(FakeJvm *fake, uint64_t address, uint64_t value)
{
    memcpy((void *)address, &value, sizeof value);
    fake->words[fake->word_count++ % FAKE_MAX_WORDS] = address;
    return value;
}

static inline uint64_t fake_jvm_set(FakeJvm *fake, uint64_t base, VmField field, uint64_t value)
{
    return fake_jvm_put(fake, vm_address(&fake->jvm.vm, base, field), value);
}

static inline uint64_t fake_jvm_bytes(FakeJvm *fake, uint64_t address, const char *text)
{
    g_stpcpy((char *)address, text);
    fake->words[fake->word_count++ % FAKE_MAX_WORDS] = address;
    return address;
}

static inline uint64_t fake_jvm_symbol(FakeJvm *fake, const char *text)
{
    uint64_t symbol = fake_jvm_struct(fake);
    fake_jvm_set(fake, symbol, SYMBOL_LENGTH, strlen(text));
    fake_jvm_bytes(fake, vm_address(&fake->jvm.vm, symbol, SYMBOL_BODY), text);
    return symbol;
}

static inline uint64_t fake_jvm_class(FakeJvm *fake, const char *name, const char *member)
{
    uint64_t class = fake_jvm_struct(fake),
             pool = fake_jvm_set(fake, class, CLASS_POOL, fake_jvm_struct(fake));
    fake_jvm_set(fake, class, CLASS_NAME, fake_jvm_symbol(fake, name));
    fake_jvm_set(fake, pool, POOL_CLASS, class);
    fake_jvm_set(fake, pool, POOL_SOURCE_FILE, 2);
    fake_jvm_put(fake, pool + FAKE_STRUCT_SIZE + 8, fake_jvm_symbol(fake, member));
    fake_jvm_put(fake, pool + FAKE_STRUCT_SIZE + 16, fake_jvm_symbol(fake, "Shop.java"));
    return class;
}

/* Its 8 bytes of bytecode are on line 1, and from the fifth on line 3. */
static inline uint64_t fake_jvm_method(FakeJvm *fake, const char *name)
{
    uint64_t method = fake_jvm_struct(fake),
             body = fake_jvm_set(fake, method, METHOD_CONST, fake_jvm_struct(fake));
    fake_jvm_set(fake, body, CONST_METHOD_POOL,
                 vm_get(&fake->jvm.vm, fake_jvm_class(fake, "shop/Shop", name), CLASS_POOL));
    fake_jvm_set(fake, body, CONST_METHOD_NAME, 1);
    fake_jvm_set(fake, body, CONST_METHOD_FLAGS, 1);
    fake_jvm_set(fake, body, CONST_METHOD_CODE_SIZE, 8);
    fake_jvm_set(fake, body, CONST_METHOD_WORDS, FAKE_STRUCT_SIZE / 8 + 2);
    fake_jvm_bytes(fake, body + FAKE_STRUCT_SIZE + 8, "\x01\x22");
    return method;
}

static inline uint64_t fake_jvm_bytecode(const FakeJvm *fake, uint64_t method)
{
    return vm_get(&fake->jvm.vm, method, METHOD_CONST) + FAKE_STRUCT_SIZE;
}

static inline void fake_jvm_nmethod(FakeJvm *fake, uint64_t blob)
{
    uint64_t code = fake_jvm_set(fake, blob, BLOB_CODE, blob + FAKE_CODE_OFFSET);
    fake->compiled_pc = code + 32;
    fake->deopt_handler = fake_jvm_set(fake, blob, NMETHOD_DEOPT_HANDLER, code + 64);
    fake_jvm_set(fake, blob, BLOB_NAME, fake_jvm_bytes(fake, fake_jvm_allocate(fake, 32), "nmethod"));
    fake_jvm_set(fake, blob, BLOB_SIZE, FAKE_CODE_OFFSET + 128);
    fake_jvm_set(fake, blob, BLOB_FRAME_WORDS, FAKE_FRAME_SIZE / 8);
    fake_jvm_set(fake, blob, BLOB_FRAME_COMPLETE, 12);
    fake_jvm_set(fake, blob, NMETHOD_ORIGINAL_PC, FAKE_ORIGINAL_PC_OFFSET);
    uint64_t metadata = fake_jvm_set(fake, blob, NMETHOD_METADATA, fake_jvm_allocate(fake, 16));
    fake_jvm_put(fake, metadata, fake_jvm_set(fake, blob, NMETHOD_METHOD, fake_jvm_method(fake, "serve")));
    fake->pay = fake_jvm_put(fake, metadata + 8, fake_jvm_method(fake, "pay"));
    /* Each number is one more than its value. `serve` is at index 5, and `pay`, which it calls, at 0. */
    fake_jvm_set(fake, blob, NMETHOD_SCOPES,
                 fake_jvm_bytes(fake, fake_jvm_allocate(fake, 32), "\xff\x01\x02\x07\x02\x03\x02"));
    uint64_t desc = fake_jvm_set(fake, blob, NMETHOD_PC_DESCS, fake_jvm_struct(fake));
    fake_jvm_set(fake, blob, NMETHOD_DEPENDENCIES, desc + FAKE_STRUCT_SIZE);
    fake_jvm_set(fake, desc, PC_DESC_OFFSET, fake->compiled_pc - code);
    fake_jvm_set(fake, desc, PC_DESC_SCOPE, 4);
}

/* One segment is the nmethod's and one the interpreter's. */
static inline void fake_jvm_code(FakeJvm *fake)
{
    const Vm *vm = &fake->jvm.vm;
    uint64_t heap = fake_jvm_set(fake, 0, VM_CODE_HEAP, fake_jvm_struct(fake)),
             segment = 1 << FAKE_SEGMENT_SHIFT;
    uint64_t memory = vm_address(vm, heap, CODE_HEAP_MEMORY), start = fake_jvm_allocate(fake, 2 * segment);
    fake_jvm_set(fake, memory, SPACE_LOW, start);
    fake_jvm_set(fake, memory, SPACE_LIMIT, start + 2 * segment);
    uint64_t map = fake_jvm_bytes(fake, fake_jvm_allocate(fake, 32), "");
    /* The map's own place would be that of the memory's limit. */
    fake->jvm.vm.fields[CODE_HEAP_SEGMENT_MAP].offset = FAKE_STRUCT_SIZE;
    fake_jvm_set(fake, vm_address(vm, heap, CODE_HEAP_SEGMENT_MAP), SPACE_LOW, map);
    fake_jvm_set(fake, heap, CODE_HEAP_SEGMENT_SHIFT, FAKE_SEGMENT_SHIFT);
    fake_jvm_nmethod(fake, start + vm->sizes[SIZE_OF_HEAP_BLOCK]);

    uint64_t queue = fake_jvm_set(fake, 0, VM_INTERPRETER, fake_jvm_struct(fake));
    uint64_t codelet = fake_jvm_set(fake, queue, QUEUE_BUFFER, start + segment);
    fake_jvm_set(fake, queue, QUEUE_END, fake_jvm_set(fake, codelet, CODELET_SIZE, FAKE_CODE_OFFSET));
    fake_jvm_set(fake, codelet, CODELET_DESCRIPTION,
                 fake_jvm_bytes(fake, fake_jvm_allocate(fake, 32), "invoke"));
    fake_jvm_set(fake, 0, VM_CALL_STUB_RETURN, start + 2 * segment - 1);
    fake->interpreter_pc = codelet + FAKE_CODE_OFFSET / 2;
}

/* The interpreted frame's caller is in the interpreter too. */
static inline void fake_jvm_stack(FakeJvm *fake)
{
    fake->stack = fake_jvm_struct(fake);
    uint64_t fp = fake->interpreted_fp = fake->stack + FAKE_FRAME_SIZE + 96;
    fake_jvm_put(fake, fake->stack + FAKE_FRAME_SIZE - 16, fp);
    fake_jvm_put(fake, fake->stack + FAKE_FRAME_SIZE - 8, fake->interpreter_pc);
    fake->main = fake_jvm_put(fake, fp - 24, fake_jvm_method(fake, "main"));
    fake_jvm_put(fake, fp - 64, fake_jvm_bytecode(fake, fake->main) + 4);
    fake_jvm_put(fake, fp - 8, fp + 16);
    fake_jvm_put(fake, fp + 8, fake->interpreter_pc);
}

static inline uint64_t fake_jvm_thread(FakeJvm *fake, pid_t tid, uint64_t stack)
{
    uint64_t thread = fake_jvm_struct(fake);
    fake_jvm_set(fake, fake_jvm_set(fake, thread, THREAD_OS_THREAD, fake_jvm_struct(fake)), OS_THREAD_ID,
                 tid);
    fake_jvm_set(fake, thread, THREAD_STACK_BASE, stack + FAKE_STRUCT_SIZE);
    fake_jvm_set(fake, thread, THREAD_STACK_SIZE, FAKE_STRUCT_SIZE);
    return thread;
}

/* An object of a class whose one field, at offset 16, has that value. */
static inline uint64_t fake_jvm_object(FakeJvm *fake, const char *class_name, const char *field,
                                       uint64_t value)
{
    uint64_t object = fake_jvm_allocate(fake, 32),
             class = fake_jvm_put(fake, object + 8, fake_jvm_class(fake, class_name, field));
    uint64_t fields = fake_jvm_set(fake, class, CLASS_FIELD_STREAM, fake_jvm_allocate(fake, 64));
    fake_jvm_put(fake, fields, 7);
    fake_jvm_bytes(fake, fields + 4, "\x02\x01\x02\x01\x11\x01\x01");
    fake_jvm_put(fake, object + 16, value);
    return object;
}

/* The monitor's owner is known by an address on its stack. */
static inline void fake_jvm_threads(FakeJvm *fake)
{
    uint64_t list = fake_jvm_set(fake, 0, VM_THREAD_LIST, fake_jvm_struct(fake)),
             other_stack = fake_jvm_struct(fake);
    uint64_t threads = fake_jvm_set(fake, list, THREAD_LIST_THREADS, fake_jvm_allocate(fake, 16));
    fake_jvm_set(fake, list, THREAD_LIST_LENGTH, 2);
    fake->waiter = fake_jvm_put(fake, threads, fake_jvm_thread(fake, FAKE_WAITER_TID, fake->stack));
    uint64_t owner = fake_jvm_put(fake, threads + 8, fake_jvm_thread(fake, FAKE_OWNER_TID, other_stack));
    uint64_t monitor = fake_jvm_set(fake, fake->waiter, THREAD_PENDING_MONITOR, fake_jvm_struct(fake));
    fake_jvm_set(fake, monitor, MONITOR_OWNER, other_stack + 64);
    uint64_t lock =
        fake_jvm_object(fake, "java/util/concurrent/locks/AbstractOwnableSynchronizer",
                        "exclusiveOwnerThread", fake_jvm_object(fake, "java/lang/Thread", "eetop", owner));
    fake_jvm_set(fake, fake->waiter, THREAD_OBJECT,
                 fake_jvm_object(fake, "java/lang/Thread", "parkBlocker", lock));
}

static inline void fake_jvm_layout(FakeJvm *fake)
{
    static const VmField missing[] = {NMETHOD_IMMUTABLE_DATA, THREAD_OWNER_ID};
    Vm *vm = &fake->jvm.vm;
    uint64_t statics = fake_jvm_struct(fake);
    for (VmField field = 0; field < VM_FIELD_COUNT; field++)
        vm->fields[field] =
            (VmPlace){.offset = (field <= VM_CLASS_SHIFT ? statics : 0) + 8 * (uint64_t)field, .size = 8};
    for (size_t i = 0; i < G_N_ELEMENTS(missing); i++)
        vm->fields[missing[i]].size = 0;
    for (VmSize type = 0; type < VM_SIZE_COUNT; type++)
        vm->sizes[type] = type == SIZE_OF_HEAP_BLOCK ? 16 : FAKE_STRUCT_SIZE;
    vm->release = 21;
}

static inline void fake_jvm_reset(FakeJvm *fake)
{
    jvm_clear(&fake->jvm);
    memset(fake->memory, 0, fake->used);
    fake->used = fake->word_count = 0;
    fake_jvm_layout(fake);
    fake_jvm_code(fake);
    fake_jvm_stack(fake);
    fake_jvm_threads(fake);
    g_assert(fake->used <= FAKE_JVM_SIZE && fake->word_count <= FAKE_MAX_WORDS);
}

/* jvm_start comes next, after any change to what is read only once. */
static inline FakeJvm *fake_jvm_new(void)
{
    FakeJvm *fake = g_new0(FakeJvm, 1);
    fake->memory = mmap(NULL, FAKE_JVM_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fake->jvm.vm.space = fake_own_space();
    fake_jvm_reset(fake);
    return fake;
}

static inline void fake_jvm_free(FakeJvm *fake)
{
    jvm_clear(&fake->jvm);
    munmap(fake->memory, FAKE_JVM_SIZE);
    g_free(fake);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeJvm, fake_jvm_free)

static inline StepFrame fake_jvm_frame(uint64_t pc, uint64_t sp)
{
    StepFrame frame = {0};
    registers_set(&frame.registers, RIP, pc);
    registers_set(&frame.registers, RSP, sp);
    return frame;
}
