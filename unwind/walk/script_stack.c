#include "unwind/walk/script_stack.h"

#include "unwind/target/module_private.h"

#include <string.h>

static const size_t NO_HOST = SIZE_MAX;

static void release(gpointer data)
{
    ScriptStack *script = data;
    for (size_t i = 0; i < script->count; i++) {
        g_ref_string_release(script->frames[i].function);
        g_ref_string_release(script->frames[i].file);
    }
    module_unref(script->interpreter);
}

ScriptStack *script_stack_new(CodeModule *interpreter, const ScriptFrame *frames, size_t count,
                              ScriptExtent extent)
{
    if (count == 0)
        return NULL;
    ScriptStack *script = g_atomic_rc_box_alloc(sizeof *script + count * sizeof *frames);
    *script = (ScriptStack){
        .interpreter = module_ref(interpreter), .extent = extent, .paired = count, .count = count};
    for (size_t i = 0; i < count; i++) {
        script->frames[i] = frames[i];
        script->frames[i].function = g_ref_string_acquire(frames[i].function);
        script->frames[i].file = g_ref_string_acquire(frames[i].file);
    }
    return script;
}

ScriptStack *script_stack_ref(ScriptStack *script)
{
    return script ? g_atomic_rc_box_acquire(script) : NULL;
}

void script_stack_unref(ScriptStack *script)
{
    if (script)
        g_atomic_rc_box_release_full(script, release);
}

const char *script_stack_language(const ScriptStack *script)
{
    return script->interpreter->runtime->interpreter->language;
}

bool script_stack_name_semaphore(const ScriptStack *script, const CallStack *native, ScriptObject *object)
{
    const CodeModule *module = script->interpreter;
    const InterpreterType *type = module->runtime->interpreter;
    return type->name_semaphore && (script->extent == SCRIPT_WHOLE || script->extent == SCRIPT_INNER) &&
           type->name_semaphore(module->runtime_state, script, native, object);
}

bool script_stack_watches_own_socket(const ScriptStack *script)
{
    const InterpreterType *type = script->interpreter->runtime->interpreter;
    return type->watches_own_socket && type->watches_own_socket(script);
}

static const ScriptFrame *from_outside(const ScriptStack *script, size_t index)
{
    return &script->frames[script->count - 1 - index];
}

static bool are_alike(const ScriptFrame *a, const ScriptFrame *b)
{
    return a->line == b->line && a->begins_run == b->begins_run && a->stack_address == b->stack_address &&
           strcmp(a->function, b->function) == 0 && strcmp(a->file, b->file) == 0;
}

ScriptStack *script_stack_confirmed(const ScriptStack *script, const ScriptStack *other)
{
    size_t common = 0;
    while (other && common < MIN(script->count, other->count) &&
           are_alike(from_outside(script, common), from_outside(other, common)))
        common++;
    ScriptStack *copy = script_stack_new(script->interpreter, script->frames, script->count, script->extent);
    /* A line that has called another function since is not at the same work. */
    copy->paired = other && other->count == script->count ? common : MIN(common, script->count - 1);
    return copy;
}

static bool is_evaluator(const CodeModule *module, const BacktraceFrame *frame)
{
    return frame->code.module == module && module->runtime->interpreter->is_evaluator &&
           module->runtime->interpreter->is_evaluator(module->runtime_state, frame->code.address);
}

ScriptStack *script_stack_missed(const CallStack *native)
{
    for (size_t i = 0; i < native->count; i++) {
        CodeModule *interpreter = native->frames[i].code.module;
        if (!interpreter || !interpreter->runtime || !interpreter->runtime->interpreter ||
            !is_evaluator(interpreter, &native->frames[i]))
            continue;
        ScriptStack *script = g_atomic_rc_box_new(ScriptStack);
        *script = (ScriptStack){.interpreter = module_ref(interpreter), .extent = SCRIPT_NONE};
        return script;
    }
    return NULL;
}

/* These two look among the native frames below `limit`. */
static size_t host_by_order(const ScriptStack *script, const CallStack *native, size_t limit)
{
    while (limit-- > 0)
        if (is_evaluator(script->interpreter, &native->frames[limit]))
            return limit;
    return NO_HOST;
}

static size_t host_by_address(const ScriptStack *script, const CallStack *native, size_t limit,
                              uint64_t address)
{
    if (limit == native->count && (limit == 0 || address >= native->frames[limit - 1].sp))
        return native->end == BACKTRACE_COMPLETE ? NO_HOST : limit;
    while (limit-- > 0)
        if (address >= native->frames[limit].sp)
            return native->frames[limit].code.module == script->interpreter ? limit : NO_HOST;
    return NO_HOST;
}

/* Of the runs that lack an address, those whose evaluators lie beyond the end of the native stack. */
static size_t count_runs_beyond(const ScriptStack *script, const CallStack *native)
{
    size_t runs = 0, evaluators = 0;
    for (size_t i = 0; native->end != BACKTRACE_COMPLETE && i < script->count; i++)
        runs += script->frames[i].begins_run;
    for (size_t i = 0; runs && i < native->count; i++)
        evaluators += is_evaluator(script->interpreter, &native->frames[i]);
    return runs - MIN(runs, evaluators);
}

size_t script_stack_place(const ScriptStack *script, const CallStack *native, size_t *hosts)
{
    size_t host = native->count, placed = 0, beyond = count_runs_beyond(script, native);
    for (; placed < script->paired; placed++) {
        const ScriptFrame *frame = from_outside(script, placed);
        size_t found = host;
        if (frame->begins_run && frame->stack_address)
            found = host_by_address(script, native, host, frame->stack_address);
        else if (frame->begins_run && beyond)
            beyond--;
        else if (frame->begins_run)
            found = host_by_order(script, native, host);
        if (found == NO_HOST)
            break;
        hosts[script->count - 1 - placed] = host = found;
    }
    /* With nothing to go by, they come after the code that started the interpreter. */
    if (placed == 0 && native->end == BACKTRACE_COMPLETE)
        host = host_by_order(script, native, host) == NO_HOST ? 0 : host_by_order(script, native, host);
    for (size_t i = 0; i < script->count - placed; i++)
        hosts[i] = host;
    return placed;
}
