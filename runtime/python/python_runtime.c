/* CPython, read from outside while it runs. */
#include "runtime/python/asyncio_coroutines.h"
#include "runtime/python/attributes.h"
#include "runtime/python/binary.h"
#include "runtime/python/locks.h"
#include "runtime/python/stack.h"
#include "runtime/python/waits.h"
#include "runtime/runtime.h"
#include "unwind/target/module_private.h"

#include <string.h>

enum {
    PUBLISHED_SIZE = 1024 /* of _PyRuntime, as far as the offsets that we take from it */
};

typedef struct {
    PythonProcess process;
    enum {
        LAYOUT_UNREAD,
        LAYOUT_KNOWN,
        LAYOUT_UNKNOWN
    } layout_state;
    PythonThreads *threads;
    PythonStacks *stacks;
    PythonLocks *locks;
    AsyncioTasks *tasks;
    char *note;
} PythonReader;

static void *attach(CodeModule *module, G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const GArray *maps)
{
    PythonBinary *binary = module->walk_file ? python_binary_find(module->name, module->walk_file) : NULL;
    if (binary)
        module->is_interpreter = strstr(module->name, "python") != NULL;
    return binary;
}

static void *open_reader(const void *state, AddressSpace *space, uint64_t bias)
{
    const PythonBinary *binary = state;
    PythonReader *reader = g_new0(PythonReader, 1);
    reader->process = (PythonProcess){
        .space = space,
        .version = binary->version,
        .descriptor_tid = binary->descriptor_tid,
        .runtime = bias + binary->runtime,
        .type_names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .member_places = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    reader->layout_state = binary->runtime ? LAYOUT_UNREAD : LAYOUT_UNKNOWN;
    reader->threads = python_threads_new(&reader->process);
    reader->stacks = python_stacks_new(&reader->process);
    reader->locks = python_locks_new(&reader->process, reader->threads, reader->stacks);
    reader->tasks = asyncio_tasks_new(&reader->process);
    return reader;
}

static void close_reader(void *data)
{
    PythonReader *reader = data;
    asyncio_tasks_free(reader->tasks);
    g_hash_table_unref(reader->process.type_names);
    g_hash_table_unref(reader->process.member_places);
    python_locks_free(reader->locks);
    python_stacks_free(reader->stacks);
    python_threads_free(reader->threads);
    g_free(reader->note);
    g_free(reader);
}

static bool has_layout(PythonReader *reader)
{
    PythonProcess *process = &reader->process;
    uint8_t bytes[PUBLISHED_SIZE];
    if (reader->layout_state == LAYOUT_UNREAD &&
        address_space_read(process->space, process->runtime, bytes, sizeof bytes) == sizeof bytes) {
        Cursor runtime = cursor_over(bytes, sizeof bytes);
        process->version = python_published_version(runtime) ?: process->version;
        bool is_known = python_layout_find(process->version, runtime, &process->layout);
        reader->layout_state = is_known ? LAYOUT_KNOWN : LAYOUT_UNKNOWN;
    }
    return reader->layout_state == LAYOUT_KNOWN;
}

static ScriptExtent read_frames(void *data, ScriptThread thread, GArray *frames)
{
    PythonReader *reader = data;
    PythonThread found;
    if (!has_layout(reader) || !python_threads_find(reader->threads, thread.tid, &found))
        return SCRIPT_NONE;
    return python_stacks_read(reader->stacks, found.address, thread.is_still, frames);
}

static char *thread_name(void *data, G_GNUC_UNUSED ScriptThread subject)
{
    PythonReader *reader = data;
    uint64_t thread = python_stacks_root_self(reader->stacks, "/threading.py", "_bootstrap");
    return thread ? python_read_str(&reader->process, python_attribute(&reader->process, thread, "_name"))
                  : NULL;
}

static bool is_evaluator(const void *state, uint64_t address)
{
    const PythonBinary *binary = state;
    return python_parts_hold(&binary->evaluator, address);
}

static bool explain_futex(void *data, ScriptThread thread, uint64_t word, uint64_t sp, ScriptLock *lock)
{
    PythonReader *reader = data;
    return has_layout(reader) && python_locks_explain(reader->locks, thread.tid, word, sp, lock);
}

static char *explain_missing_frames(const PythonReader *reader)
{
    uint32_t version = reader->process.version;
    unsigned major = version >> 24, minor = version >> 16 & 0xff;
    if (reader->layout_state == LAYOUT_UNKNOWN && !version)
        return g_strdup(
            "Python's functions are not shown: it is older than 3.8, or does not give its version.");
    if (reader->layout_state == LAYOUT_UNKNOWN)
        return g_strdup_printf("Python's functions are not shown: this build of %u.%u is unknown. wallprof "
                               "reads the final releases of 3.8 to 3.15.",
                               major, minor);
    if (reader->layout_state == LAYOUT_KNOWN &&
        (python_threads_are_unreadable(reader->threads) || python_stacks_are_unreadable(reader->stacks)))
        return g_strdup_printf("Python's functions are not shown: its memory is not laid out as in a usual "
                               "build of %u.%u.",
                               major, minor);
    return NULL;
}

static const char *note(void *data)
{
    PythonReader *reader = data;
    g_free(reader->note);
    return reader->note = explain_missing_frames(reader);
}

static const InterpreterType interpreter = {
    .language = "python",
    .open = open_reader,
    .close = close_reader,
    .read_frames = read_frames,
    .thread_name = thread_name,
    .is_evaluator = is_evaluator,
    .explain_futex = explain_futex,
    .name_semaphore = python_name_semaphore,
    .watches_own_socket = python_watches_own_socket,
    .note = note,
};

static size_t count_slots(void *data)
{
    PythonReader *reader = data;
    if (!has_layout(reader) || !reader->process.layout.at.generator_frame)
        return 0;
    g_hash_table_remove_all(reader->process.type_names);
    g_hash_table_remove_all(reader->process.member_places);
    python_stacks_begin(reader->stacks);
    return asyncio_tasks_list(reader->tasks);
}

static bool read_slot(void *data, size_t slot, SuspendedTask *task)
{
    PythonReader *reader = data;
    return asyncio_read_task(&reader->process, reader->stacks, reader->tasks, slot, task);
}

static const char *note_on_tasks(void *data)
{
    const PythonReader *reader = data;
    return asyncio_tasks_are_too_many(reader->tasks)
               ? "There are more asyncio tasks than can be listed in time, so their counts are too low."
               : NULL;
}

static const TaskReaderType asyncio = {
    .language = "python",
    .open = open_reader,
    .close = close_reader,
    .count_slots = count_slots,
    .read_slot = read_slot,
    .note = note_on_tasks,
};

const RuntimeType python_runtime = {
    .attach = attach, .free = g_free, .interpreter = &interpreter, .tasks = &asyncio};
