/* HotSpot, the JVM of OpenJDK, read from outside while it runs. */
#include "base/clock.h"
#include "runtime/hotspot/frames.h"
#include "runtime/hotspot/locks.h"
#include "runtime/runtime.h"
#include "unwind/elf/symbol_table.h"
#include "unwind/target/module_private.h"
#include "unwind/walk/step.h"

#include <string.h>

enum {
    START_RETRY_NS = 10 * NS_PER_MS
};

typedef struct {
    uint64_t tables[VM_TABLE_SYMBOL_COUNT]; /* the addresses of vm_table_symbols */
    Jvm jvm;                                /* its parts are NULL until it has started */
    VmStatus status;
    uint64_t next_try_ns;
    ScriptFrame nameless_code;
    char *lock_name;
    bool has_virtual_threads;
} HotspotReader;

static const char *const files[] = {"*/libjvm.so*", NULL};

/* The state is the addresses of vm_table_symbols. OpenJ9 has a libjvm without them. */
static void *attach(CodeModule *module, G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const GArray *maps)
{
    const ElfFile *file = module->walk_file;
    if (!file || !g_pattern_match_simple(files[0], module->path))
        return NULL;
    SymbolTable *variables = symbol_table_new(SYMBOLS_OF_DATA, &file, 1);
    uint64_t addresses[VM_TABLE_SYMBOL_COUNT] = {0};
    size_t count;
    const Symbol *symbols = symbol_table_all(variables, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t wanted = 0; wanted < VM_TABLE_SYMBOL_COUNT; wanted++)
            if (strcmp(symbols[i].name, vm_table_symbols[wanted]) == 0)
                addresses[wanted] = symbols[i].address;
    symbol_table_free(variables);
    module->is_interpreter = addresses[0] != 0;
    return module->is_interpreter ? g_memdup2(addresses, sizeof addresses) : NULL;
}

static void *open_reader(const void *state, AddressSpace *space, uint64_t bias)
{
    HotspotReader *reader = g_new(HotspotReader, 1);
    *reader = (HotspotReader){.jvm.vm.space = space,
                              .status = cpu.elf_machine == EM_X86_64 ? VM_UNREAD : VM_UNKNOWN};
    for (size_t i = 0; i < VM_TABLE_SYMBOL_COUNT; i++)
        reader->tables[i] = bias + ((const uint64_t *)state)[i];
    reader->nameless_code =
        (ScriptFrame){.function = g_ref_string_new("[generated code]"), .file = g_ref_string_new("")};
    return reader;
}

static void close_reader(void *data)
{
    HotspotReader *reader = data;
    jvm_clear(&reader->jvm);
    g_ref_string_release(reader->nameless_code.function);
    g_ref_string_release(reader->nameless_code.file);
    g_free(reader->lock_name);
    g_free(reader);
}

/* The first thread is listed once the heap and the interpreter are set up. */
static bool has_started(HotspotReader *reader)
{
    Jvm *jvm = &reader->jvm;
    if (jvm_has_started(jvm) || reader->status == VM_UNKNOWN || clock_now_ns() < reader->next_try_ns)
        return jvm_has_started(jvm);
    if (reader->status == VM_UNREAD)
        reader->status = vm_read_tables(&jvm->vm, reader->tables);
    bool has_thread = reader->status == VM_KNOWN && vm_get(&jvm->vm, 0, VM_THREAD_COUNT) > 0;
    /* Either failure takes thousands of reads, and every frame would ask again. */
    if (reader->status == VM_UNREAD || (has_thread && !jvm_start(jvm)))
        reader->next_try_ns = clock_now_ns() + START_RETRY_NS;
    return jvm_has_started(jvm);
}

static StepResult walk_frame(void *data, StackMemory *stack, const StepFrame *frame, StepFrame *caller,
                             FrameReading *reading)
{
    HotspotReader *reader = data;
    bool is_started = has_started(reader);
    bool is_java = is_started && code_cache_contains(reader->jvm.code, registers_pc(&frame->registers));
    StepResult result = is_java ? java_frames_walk(&reader->jvm, stack, frame, caller, reading)
                                : step_natively(stack, frame, caller);
    /* No perf map would name the stubs that run as the JVM starts, or code that has just been freed. */
    bool is_starting = !is_started && reader->status == VM_KNOWN && !frame->code.module->walk_file;
    if ((is_java || is_starting) && reading->calls->len == 0) {
        g_array_append_val(reading->calls, reader->nameless_code);
        reading->is_stub = true;
    }
    return result;
}

static uint64_t find_thread(HotspotReader *reader, ScriptThread thread)
{
    return has_started(reader) ? java_threads_with_tid(reader->jvm.threads, thread.tid) : 0;
}

static char *thread_name(void *data, ScriptThread subject)
{
    HotspotReader *reader = data;
    uint64_t thread = find_thread(reader, subject);
    if (!thread)
        return NULL;
    JavaObjects *objects = reader->jvm.objects;
    uint64_t object = java_thread_object(&reader->jvm.vm, thread);
    reader->has_virtual_threads |=
        g_strcmp0(java_objects_class_name(objects, object), "jdk.internal.misc.CarrierThread") == 0;
    return java_objects_text(objects, java_objects_follow(objects, object, JAVA_THREAD_NAME));
}

static bool explain_futex(void *data, ScriptThread subject, G_GNUC_UNUSED uint64_t word,
                          G_GNUC_UNUSED uint64_t sp, ScriptLock *lock)
{
    HotspotReader *reader = data;
    uint64_t thread = find_thread(reader, subject);
    g_clear_pointer(&reader->lock_name, g_free);
    return thread && java_locks_explain(&reader->jvm, thread, lock, &reader->lock_name);
}

#define UNREAD "Java's methods and lock owners are not read: wallprof knows HotSpot 8 to 25 on x86-64, and "
#define VIRTUAL_THREADS                                                                                      \
    "Virtual threads are in use: those that are parked or blocked are not seen, and those that run are "     \
    "shown as their carriers. `jcmd PID Thread.dump_to_file FILE` lists them."
#define ZGC "Under ZGC, Java's objects are not read: thread names are cut, and locks may lack their holders."

static const char *note(void *data)
{
    const HotspotReader *reader = data;
    if (reader->status == VM_UNKNOWN)
        return cpu.elf_machine == EM_X86_64 ? UNREAD "this build is not one of those."
                                            : UNREAD "this is another CPU.";
    if (jvm_has_started(&reader->jvm) && !java_objects_are_readable(reader->jvm.objects))
        return ZGC;
    return reader->has_virtual_threads ? VIRTUAL_THREADS : NULL;
}

static const InterpreterType interpreter = {
    .language = "java",
    .open = open_reader,
    .close = close_reader,
    .walk_frame = walk_frame,
    .files = files,
    .thread_name = thread_name,
    .explain_futex = explain_futex,
    .note = note,
};

const RuntimeType hotspot_runtime = {
    .attach = attach,
    .free = g_free,
    .interpreter = &interpreter,
};
