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

void scripts_read_after(Session *session, LiveThread *thread, Observation *observation)
{
    g_autoptr(ScriptStack) before = g_steal_pointer(&thread->script_before);
    if (observation->transition != TRANSITION_NONE)
        return;
    g_autoptr(ScriptStack) after = read_frames(session, thread, false);
    bool in_kernel = observation->hidden_kernel || observation->evidence.mode == MODE_KERNEL;
    observation->script = script_stack_between(before, after, observation->stack, in_kernel);
}
