#include "runtime/python/threads.h"

enum {
    MAX_INTERPRETERS = 256,
    MAX_THREAD_STATES = 16384,
    MAX_TID = 1 << 22,
    /* Before this release, a forked child keeps its parent's native_thread_id. */
    FIRST_WITH_TID_AFTER_FORK = 0x030b02f0,
};

struct PythonThreads {
    PythonProcess *process;
    GHashTable *by_tid;
    /* While this is the serial of the newest thread state, the list has no news. 0 if that does not hold. */
    uint64_t listed_serial;

    bool has_met_thread;
};

PythonThreads *python_threads_new(PythonProcess *process)
{
    PythonThreads threads = {.process = process, .by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&threads, sizeof threads);
}

void python_threads_free(PythonThreads *threads)
{
    g_hash_table_unref(threads->by_tid);
    g_free(threads);
}

static pid_t tid_in(const PythonProcess *process, const PythonRecord *state)
{
    const PythonOffsets *at = &process->layout.at;
    uint64_t descriptor = python_u64(state, at->thread_descriptor);
    uint32_t tid = process->version >= FIRST_WITH_TID_AFTER_FORK
                       ? python_u32(state, at->thread_tid)
                       : python_read_word(process, descriptor + process->descriptor_tid);
    return tid <= MAX_TID ? tid : 0;
}

static bool has_frames(const PythonProcess *process, uint64_t address, const PythonRecord *state)
{
    const PythonOffsets *at = &process->layout.at;
    uint64_t top = python_u64(state, at->thread_frame);
    /* Some versions begin with a cframe or a marker that is part of the thread state. */
    return top && top != address + at->thread_base;
}

/* False if some thread has yet to take up its state, which until then has no TID, or its creator's. */
static bool list_interpreter(PythonThreads *threads, uint64_t interpreter, uint64_t *newest_serial,
                             size_t *budget)
{
    const PythonProcess *process = threads->process;
    const PythonOffsets *at = &process->layout.at;
    uint64_t gil = at->interpreter_gil ? python_read_word(process, interpreter + at->interpreter_gil)
                                       : process->runtime + at->runtime_gil;
    uint64_t address = python_read_word(process, interpreter + at->interpreter_threads);

    bool is_settled = true;
    for (PythonRecord state; address; address = python_u64(&state, at->thread_next)) {
        if (*budget == 0 || !python_read_record(process, address, &state) ||
            python_u64(&state, at->thread_interpreter) != interpreter)
            return false;
        --*budget;
        *newest_serial = *newest_serial ?: python_u64(&state, at->thread_serial);
        PythonThread thread = {
            .address = address,
            .interpreter = interpreter,
            .descriptor = python_u64(&state, at->thread_descriptor),
            .gil = gil,
            .tid = tid_in(process, &state),
        };
        void *key = GINT_TO_POINTER(thread.tid);
        bool is_first = !g_hash_table_contains(threads->by_tid, key);
        is_settled &= thread.tid && is_first;
        threads->has_met_thread |= thread.tid != 0;
        if (thread.tid && (is_first || has_frames(process, address, &state)))
            g_hash_table_insert(threads->by_tid, key, g_memdup2(&thread, sizeof thread));
    }
    return is_settled;
}

static bool has_news(const PythonThreads *threads, uint64_t interpreter)
{
    const PythonProcess *process = threads->process;
    const PythonOffsets *at = &process->layout.at;
    if (!threads->listed_serial || python_read_word(process, interpreter + at->interpreter_next))
        return true;
    /* A child that was listed just after its fork still had its parent's TID. */
    PythonRecord newest;
    return !python_read_record(process, python_read_word(process, interpreter + at->interpreter_threads),
                               &newest) ||
           python_u64(&newest, at->thread_serial) != threads->listed_serial ||
           !g_hash_table_contains(threads->by_tid, GINT_TO_POINTER(tid_in(process, &newest)));
}

static void update(PythonThreads *threads)
{
    const PythonProcess *process = threads->process;
    const PythonOffsets *at = &process->layout.at;
    uint64_t interpreter = python_read_word(process, process->runtime + at->runtime_interpreters);
    if (!has_news(threads, interpreter))
        return;
    g_hash_table_remove_all(threads->by_tid);
    uint64_t serial = 0;
    size_t budget = MAX_THREAD_STATES;
    for (size_t count = 0; interpreter && count < MAX_INTERPRETERS; count++) {
        bool is_settled = list_interpreter(threads, interpreter, &serial, &budget);
        threads->listed_serial = is_settled && count == 0 ? serial : 0;
        interpreter = python_read_word(process, interpreter + at->interpreter_next);
    }
}

/* The thread's state as it was listed, if that is still its own. */
static bool recall(const PythonThreads *threads, pid_t tid, PythonThread *thread, PythonRecord *state)
{
    const PythonOffsets *at = &threads->process->layout.at;
    const PythonThread *listed = g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
    if (!listed)
        return false;
    *thread = *listed;
    return python_read_record(threads->process, thread->address, state) &&
           python_u64(state, at->thread_interpreter) == thread->interpreter &&
           python_u64(state, at->thread_descriptor) == thread->descriptor;
}

bool python_threads_find(PythonThreads *threads, pid_t tid, PythonThread *thread)
{
    PythonRecord state;
    if (recall(threads, tid, thread, &state) && has_frames(threads->process, thread->address, &state))
        return true;
    update(threads);
    return recall(threads, tid, thread, &state);
}

pid_t python_threads_tid_of_state(PythonThreads *threads, uint64_t address)
{
    PythonRecord state;
    return python_read_record(threads->process, address, &state) ? tid_in(threads->process, &state) : 0;
}

pid_t python_threads_tid_of_descriptor(PythonThreads *threads, uint64_t descriptor)
{
    update(threads);
    GHashTableIter listed;
    g_hash_table_iter_init(&listed, threads->by_tid);
    PythonThread thread;
    PythonRecord state;
    for (void *value; g_hash_table_iter_next(&listed, NULL, &value);) {
        const PythonThread *candidate = value;
        if (candidate->descriptor == descriptor && recall(threads, candidate->tid, &thread, &state))
            return thread.tid;
    }
    return 0;
}

bool python_threads_are_unreadable(PythonThreads *threads)
{
    const PythonProcess *process = threads->process;
    uint32_t is_initialized = 0;
    if (!threads->has_met_thread)
        address_space_read(process->space, process->runtime + process->layout.at.runtime_initialized,
                           &is_initialized, sizeof is_initialized);
    if (is_initialized)
        update(threads);
    return is_initialized && !threads->has_met_thread;
}
