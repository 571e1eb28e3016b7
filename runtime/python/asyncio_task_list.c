/* No installed header declares a Task, and patch releases have moved its members. So they are found by what
 * they point to. */
#include "runtime/python/asyncio_task_list.h"

#include "runtime/python/attributes.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    FIRST_WITH_LISTS = 14, /* before that, tasks are in a WeakSet */
    MAX_INTERPRETERS = 256,
    MAX_THREAD_STATES = 4096,
    MAX_LINKED_TASKS = 32768, /* each takes a read */
    MAX_SET_ENTRIES = 1 << 18,
    HEAD_REACH = 8, /* words by which a patch release may have moved a thread's list */
};

typedef struct {
    uint64_t next;
    uint64_t previous;
} ListNode;

typedef struct {
    uint64_t key;
    int64_t hash; /* -1 where a key was deleted */
} SetEntry;

struct AsyncioTasks {
    PythonProcess *process;
    GArray *listed; /* addresses: of weak references to tasks, or of their ListNodes */
    bool are_too_many;
    uint64_t set;
    uint64_t module_count; /* when the set was last sought */
    size_t members_offset; /* of an AsyncioTask in a Task; 0 until it is found */
};

AsyncioTasks *asyncio_tasks_new(PythonProcess *process)
{
    AsyncioTasks tasks = {.process = process, .listed = g_array_new(false, false, WORD)};
    return g_memdup2(&tasks, sizeof tasks);
}

void asyncio_tasks_free(AsyncioTasks *tasks)
{
    g_array_unref(tasks->listed);
    g_free(tasks);
}

static bool read_exactly(const PythonProcess *process, uint64_t address, void *bytes, size_t size)
{
    return peek_is_pointer(address) && peek_exactly(process->space, address, bytes, size);
}

static bool is_context(PythonProcess *process, uint64_t address)
{
    return g_str_equal(python_type_name(process, address), "_contextvars.Context");
}

/* It is the oldest, and so the last. */
static uint64_t main_interpreter(const PythonProcess *process)
{
    const PythonOffsets *at = &process->layout.at;
    uint64_t interpreter = 0, next = python_read_word(process, process->runtime + at->runtime_interpreters);
    for (int i = 0; next && i < MAX_INTERPRETERS; i++) {
        interpreter = next;
        next = python_read_word(process, interpreter + at->interpreter_next);
    }
    return interpreter;
}

/* The search reads every module's name, so it is made again only after an import. */
static uint64_t find_set(AsyncioTasks *tasks, uint64_t interpreter)
{
    PythonProcess *process = tasks->process;
    const PythonOffsets *at = &process->layout.at;
    uint64_t modules = python_read_word(process, interpreter + at->interpreter_modules);
    uint64_t count = python_read_word(process, modules + at->object_body);
    if (count == tasks->module_count)
        return 0;
    tasks->module_count = count;
    uint64_t module = python_dict_item(process, modules, "asyncio.tasks");
    uint64_t globals = module ? python_read_word(process, module + at->object_body) : 0;
    uint64_t weak_set =
        python_dict_item(process, globals, process->layout.minor == 11 ? "_all_tasks" : "_scheduled_tasks");
    uint64_t set = weak_set ? python_attribute(process, weak_set, "data") : 0;
    return g_str_equal(python_type_name(process, set), "set") ? set : 0;
}

static void list_set(AsyncioTasks *tasks)
{
    const PythonOffsets *at = &tasks->process->layout.at;
    PythonRecord set;
    if (!python_read_record(tasks->process, tasks->set, &set))
        return;
    uint64_t mask = python_u64(&set, at->set_mask), count = MIN(mask, MAX_SET_ENTRIES - 1) + 1;
    tasks->are_too_many = mask >= MAX_SET_ENTRIES;
    g_autofree SetEntry *entries = g_new(SetEntry, count);
    if (!read_exactly(tasks->process, python_u64(&set, at->set_table), entries, count * sizeof *entries))
        return;
    for (uint64_t i = 0; i < count; i++)
        if (entries[i].key && entries[i].hash != -1)
            g_array_append_val(tasks->listed, entries[i].key);
}

/* A ListNode follows the members of an AsyncioTask. */
static bool leads_to_tasks(PythonProcess *process, uint64_t head, uint64_t first)
{
    return python_read_word(process, first + WORD) == head &&
           is_context(process, python_read_word(process, first - WORD));
}

/* 0 if the thread has no tasks. */
static uint64_t find_head(PythonProcess *process, uint64_t state)
{
    uint64_t usual = state + process->layout.at.thread_tasks, words[2 * HEAD_REACH + 1];
    uint64_t start = usual - (uint64_t)HEAD_REACH * WORD;
    if (!read_exactly(process, start, words, sizeof words))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        uint64_t head = start + i * WORD;
        if (words[i] != head && peek_is_pointer(words[i]) && leads_to_tasks(process, head, words[i]))
            return head;
    }
    return 0;
}

/* From the newest, since those come and go the most. False if one left the list under our feet. */
static bool list_linked(AsyncioTasks *tasks, uint64_t head)
{
    ListNode node = {.previous = python_read_word(tasks->process, head + WORD)};
    for (uint64_t address; (address = node.previous) != head;) {
        tasks->are_too_many = tasks->listed->len >= MAX_LINKED_TASKS;
        if (tasks->are_too_many)
            return true;
        if (!read_exactly(tasks->process, address, &node, sizeof node) || !node.next)
            return false;
        g_array_append_val(tasks->listed, address);
    }
    return true;
}

static void list_threads(AsyncioTasks *tasks, uint64_t interpreter)
{
    enum {
        ATTEMPTS = 3
    };
    PythonProcess *process = tasks->process;
    const PythonOffsets *at = &process->layout.at;
    uint64_t state = python_read_word(process, interpreter + at->interpreter_threads);
    for (int i = 0; state && i < MAX_THREAD_STATES && !tasks->are_too_many; i++) {
        uint64_t head = find_head(process, state);
        guint before = tasks->listed->len;
        for (int attempt = 1; head && !list_linked(tasks, head) && attempt < ATTEMPTS; attempt++)
            g_array_set_size(tasks->listed, before);
        state = python_read_word(process, state + at->thread_next);
    }
}

size_t asyncio_tasks_list(AsyncioTasks *tasks)
{
    g_array_set_size(tasks->listed, 0);
    tasks->are_too_many = false;
    if (tasks->process->layout.minor >= FIRST_WITH_LISTS) {
        list_threads(tasks, main_interpreter(tasks->process));
    } else {
        tasks->set = tasks->set ?: find_set(tasks, main_interpreter(tasks->process));
        list_set(tasks);
    }
    return tasks->listed->len;
}

bool asyncio_tasks_are_too_many(const AsyncioTasks *tasks)
{
    return tasks->are_too_many;
}

static size_t find_members(PythonProcess *process, uint64_t task)
{
    PythonRecord record;
    python_read_record(process, task, &record);
    for (size_t offset = process->layout.at.object_body; offset + sizeof(AsyncioTask) <= sizeof record;
         offset += WORD) {
        AsyncioTask members;
        memcpy(&members, record.bytes + offset, sizeof members);
        if (g_str_equal(python_type_name(process, members.coroutine), "coroutine") &&
            is_context(process, members.context))
            return offset;
    }
    return 0;
}

static uint64_t members_of(AsyncioTasks *tasks, uint64_t listed)
{
    PythonProcess *process = tasks->process;
    if (process->layout.minor >= FIRST_WITH_LISTS)
        return listed - sizeof(AsyncioTask);
    uint64_t task = python_read_word(process, listed + process->layout.at.object_body);
    tasks->members_offset = tasks->members_offset ?: find_members(process, task);
    return tasks->members_offset ? task + tasks->members_offset : 0;
}

uint64_t asyncio_tasks_read(AsyncioTasks *tasks, size_t index, AsyncioTask *task)
{
    uint64_t address =
        index < tasks->listed->len ? members_of(tasks, g_array_index(tasks->listed, uint64_t, index)) : 0;
    return read_exactly(tasks->process, address, task, sizeof *task) ? address : 0;
}
