#include "runtime/python/waits.h"

#include "runtime/python/binary.h"

#include <string.h>

enum {
    QUEUE_FRAMES = 10 /* from the system call to SimpleQueue.get */
};

/* A function of the standard library, without its class, which Python has in frames only from 3.11. */
typedef struct {
    const char *file;
    const char *function;
    const char *object;
} Waiting;

static const Waiting condition_wait = {"/threading.py", "wait", "Condition"};
static const Waiting condition_wait_for = {"/threading.py", "wait_for", "Condition"};

/* What is built on a Condition. An Event may in turn serve the next one out. */
static const Waiting on_conditions[] = {
    {"/queue.py", "get", "Queue"},
    {"/queue.py", "put", "full Queue"},
    {"/queue.py", "join", "Queue's tasks"},
    {"/threading.py", "wait", "Event"},
    {"/threading.py", "acquire", "Semaphore"},
    {"/threading.py", "_wait", "Barrier"},
    {"/concurrent/futures/_base.py", "result", "Future"},
    {"/concurrent/futures/_base.py", "exception", "Future"},
    {"/concurrent/futures/_base.py", "wait", "Future"},
    {"/concurrent/futures/_base.py", "as_completed", "Future"},
    {0},
};

/* What waits in C. */
static const Waiting on_locks[] = {
    {"/threading.py", "_wait_for_tstate_lock", "thread exit"},
    {"/threading.py", "join", "thread exit"},
    {"/threading.py", "_shutdown", "thread exit"},
    {"/concurrent/futures/thread.py", "_worker", "Queue"},
    {0},
};

static bool is_in(const ScriptFrame *frame, const Waiting *waiting)
{
    const char *dot = strrchr(frame->function, '.');
    return g_str_equal(dot ? dot + 1 : frame->function, waiting->function) &&
           g_str_has_suffix(frame->file, waiting->file);
}

static const char *object_of(const ScriptFrame *frame, const Waiting *table)
{
    while (table->object && !is_in(frame, table))
        table++;
    return table->object;
}

static const char *name_condition(const ScriptStack *script)
{
    const char *name = condition_wait.object;
    for (size_t i = 1; i < script->count; i++) {
        const char *object = object_of(&script->frames[i], on_conditions);
        if (!object && !is_in(&script->frames[i], &condition_wait_for))
            break;
        name = object ?: name;
    }
    return name;
}

/* Any other code between the interpreter and the C library has semaphores of its own. */
static bool waits_in_interpreter(const CallStack *stack, const CodeModule *interpreter)
{
    size_t i = 0;
    while (i < stack->count && stack->frames[i].code.module == stack->frames[0].code.module &&
           stack->frames[i].code.module != interpreter)
        i++;
    return i < stack->count && stack->frames[i].code.module == interpreter;
}

/* Whether the interpreter waits on behalf of a module whose name begins so. Other modules have it wait for
 * locks. */
static bool is_called_by(const CallStack *stack, const CodeModule *interpreter, const char *prefix)
{
    size_t i = 0;
    while (i < stack->count && stack->frames[i].code.module != interpreter)
        i++;
    while (i < stack->count && stack->frames[i].code.module == interpreter)
        i++;
    return i < stack->count && stack->frames[i].code.module &&
           g_str_has_prefix(module_name(stack->frames[i].code.module), prefix);
}

static bool is_in_simple_queue(const PythonBinary *binary, const CallStack *stack,
                               const CodeModule *interpreter)
{
    for (size_t i = 0; i < MIN(stack->count, QUEUE_FRAMES); i++) {
        ModuleAddress code = stack->frames[i].code;
        if (code.module == interpreter && python_parts_hold(&binary->simple_queue_get, code.address))
            return true;
    }
    return is_called_by(stack, interpreter, "_queue.");
}

bool python_name_semaphore(const void *binary, const ScriptStack *script, const CallStack *native,
                           ScriptObject *object)
{
    if (!waits_in_interpreter(native, script->interpreter))
        return false;
    const char *name = is_in(&script->frames[0], &condition_wait) ? name_condition(script)
                                                                  : object_of(&script->frames[0], on_locks);
    if (!name && is_in_simple_queue(binary, native, script->interpreter))
        name = "Queue";
    *object = (ScriptObject){.name = name ?: "Lock", .is_lock = !name};
    return true;
}

bool python_watches_own_socket(const ScriptStack *script)
{
    static const Waiting loop = {.file = "/asyncio/base_events.py", .function = "_run_once"};
    static const Waiting select = {.file = "/selectors.py", .function = "select"};
    return script->count >= 2 && is_in(&script->frames[0], &select) && is_in(&script->frames[1], &loop);
}
