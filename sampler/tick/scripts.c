#include "sampler/tick/scripts.h"

#include "base/clock.h"

/* A process's first thread keeps the process's name. */
static void review_name(Session *session, LiveThread *thread, const Interpreter *interpreter)
{
    uint64_t now_ns = clock_now_ns();
    if (thread->tid == thread->process->pid || now_ns - thread->script_name_read_ns < NS_PER_S)
        return;
    thread->script_name_read_ns = now_ns;
    g_autofree char *name = interpreter->type->thread_name(interpreter->reader);
    if (name)
        task_table_update_script_name(session->tasks, thread, name);
}

static ScriptStack *read_frames(Session *session, LiveThread *thread, bool is_still)
{
    AddressSpace *space = thread->process->space;
    const Interpreter *interpreter = space ? address_space_interpreter(space) : NULL;
    if (!interpreter)
        return NULL;
    ScriptThread subject = task_table_script_thread(thread);
    subject.is_still = is_still;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
    ScriptExtent extent = interpreter->type->read_frames(interpreter->reader, subject, frames);
    if (extent != SCRIPT_NONE) {
        ScriptStack *script =
            script_stack_new(interpreter->module, (const ScriptFrame *)frames->data, frames->len, extent);
        thread->process->has_scripts = true;
        review_name(session, thread, interpreter);
        return script;
    }
    const char *note = interpreter->type->note(interpreter->reader);
    if (note)
        queue_note(session->queue, interpreter->type->language, "%s", note);
    return NULL;
}

ScriptStack *scripts_read_still(Session *session, LiveThread *thread, uint64_t runs)
{
    g_autoptr(ScriptStack) script = read_frames(session, thread, true);
    ProcSchedstat now;
    return script && thread_files_schedstat(&thread->files, &now) && now.runs == runs
               ? g_steal_pointer(&script)
               : NULL;
}

void scripts_read_before(Session *session, LiveThread *thread)
{
    script_stack_unref(thread->script_before);
    thread->script_before = read_frames(session, thread, false);
}

static void drop_native_callees(Observation *observation)
{
    const ScriptStack *script = observation->script;
    const CallStack *native = observation->stack;
    g_autofree size_t *hosts = g_new(size_t, script->count);
    script_stack_place(script, native, hosts);
    g_autoptr(CallStack) callers =
        hosts[0] < native->count
            ? call_stack_new(native->frames + hosts[0], native->count - hosts[0], native->end)
            : NULL;
    observation_set_stack(observation, callers);
}

void scripts_read_after(Session *session, LiveThread *thread, Observation *observation)
{
    g_autoptr(ScriptStack) before = g_steal_pointer(&thread->script_before);
    if (observation->transition != TRANSITION_NONE)
        return;
    const Evidence *evidence = &observation->evidence;
    bool in_kernel =
        observation->hidden_kernel || evidence->mode == MODE_KERNEL || evidence->is_in_known_call;
    /* The first read may be of a wait that it has left since, and a second of its next wait there. */
    if (before && observation->stack && evidence->perf_saw_it_return && !in_kernel) {
        observation->script = g_steal_pointer(&before);
        drop_native_callees(observation);
        return;
    }
    g_autoptr(ScriptStack) after = read_frames(session, thread, false);
    observation->script = script_stack_between(before, after, observation->stack, in_kernel);
}

void scripts_conclude(LiveThread *thread, Observation *observation)
{
    g_clear_pointer(&thread->script_before, script_stack_unref);
    const LiveProcess *process = thread->process;
    const Interpreter *interpreter =
        process->has_scripts && process->space ? address_space_interpreter(process->space) : NULL;
    if (interpreter && observation->stack && !observation->script)
        observation->script = script_stack_missed(interpreter->module, observation->stack);
}
