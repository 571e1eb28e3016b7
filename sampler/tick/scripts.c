#include "sampler/tick/scripts.h"

#include "base/clock.h"

/* A process's first thread keeps the process's name. */
static void review_name(Session *session, LiveThread *thread, const Interpreter *interpreter)
{
    uint64_t now_ns = clock_now_ns();
    if (!interpreter->type->thread_name || thread->tid == thread->process->pid ||
        now_ns - thread->script_name_read_ns < NS_PER_S)
        return;
    thread->script_name_read_ns = now_ns;
    g_autofree char *name =
        interpreter->type->thread_name(interpreter->reader, task_table_script_thread(thread));
    if (name)
        task_table_update_script_name(session->tasks, thread, name);
}

static void pass_on_note(Session *session, const Interpreter *interpreter)
{
    const char *note = interpreter->type->note(interpreter->reader);
    if (note)
        queue_note(session->queue, interpreter->type->language, "%s", note);
}

static ScriptStack *read_frames(Session *session, LiveThread *thread, bool is_still)
{
    AddressSpace *space = thread->process->space;
    const Interpreter *interpreter = space ? address_space_interpreter(space) : NULL;
    if (!interpreter || !interpreter->type->read_frames)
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
    pass_on_note(session, interpreter);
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

bool scripts_are_unchanged(Session *session, LiveThread *thread)
{
    if (!thread->script_before)
        return false;
    g_autoptr(ScriptStack) now = read_frames(session, thread, false);
    g_autoptr(ScriptStack) confirmed = script_stack_confirmed(thread->script_before, now);
    return confirmed->paired == confirmed->count;
}

/* Leaves only the frames around the script, which is then as good a sample as any. */
static void drop_native_callees(Observation *observation)
{
    const ScriptStack *script = observation->script;
    const CallStack *native = observation->stack;
    g_autofree size_t *hosts = g_new(size_t, script->count);
    script_stack_place(script, native, hosts);
    size_t count = native->count - hosts[0];
    g_autoptr(CallStack) callers =
        count ? call_stack_new(native->frames + hosts[0], count, native->end) : NULL;
    observation_set_stack(observation, callers);
    g_clear_pointer(&observation->kernel_addresses, g_bytes_unref);
    g_clear_pointer(&observation->kernel_text, g_free);
    observation->hidden_kernel = observation->evidence.is_in_known_call = false;
}

static bool has_kept_running(LiveThread *thread)
{
    ProcStat stat;
    ProcSchedstat now;
    return thread_files_stat(&thread->files, &stat) && stat.state == 'R' &&
           thread_files_schedstat(&thread->files, &now) && now.runs == thread->account.last.schedstat.runs;
}

static void pair_with_later_stack(Session *session, Capture *capture)
{
    LiveThread *thread = capture->thread;
    Observation *observation = capture_observation(capture);
    g_autoptr(ScriptStack) before = g_steal_pointer(&thread->script_before);
    if (observation->transition != TRANSITION_NONE)
        return;
    const Evidence *evidence = &observation->evidence;
    const CallStack *native = observation->stack;
    bool in_kernel =
        observation->hidden_kernel || evidence->mode == MODE_KERNEL || evidence->is_in_known_call;
    /* It was off its CPU just after the first read, and has not come out of the kernel since. */
    bool stood_still = in_kernel && evidence->perf_saw_it_return;
    bool is_of_copy =
        capture->script_spans_copy && (evidence->is_in_known_call || observation->hidden_kernel);
    if (before && (!native || stood_still || is_of_copy)) {
        observation->script = g_steal_pointer(&before);
        return;
    }
    g_autoptr(ScriptStack) after = read_frames(session, thread, false);
    if (!before && !after)
        return;
    ScriptStack *script = observation->script =
        script_stack_confirmed(before ?: after, before ? after : NULL);
    if (!native || (!in_kernel && native->frames[0].code.module == script->interpreter))
        return;
    /* A thread that sleeps between short jobs is at the same line both times, and was elsewhere in between.
     */
    bool may_have_come_back = !in_kernel && capture->state != CAPTURE_AWAITS_STOP &&
                              (evidence->perf_saw_it_return || !has_kept_running(thread));
    if (script->paired < script->count || may_have_come_back)
        drop_native_callees(observation);
}

/* For a thread whose script was read while it was off its CPU. If the native stack is of a later moment, it
 * gives way to what the early copy bears out. False if that is nothing. */
static bool go_back_to_script(Capture *capture)
{
    Observation *observation = capture_observation(capture);
    if (!observation->stack || call_stack_is_in_place(observation->stack, &capture->early_copy))
        return true;
    g_autoptr(CallStack) outer = recent_stacks_outer_frames(&capture->thread->recent, &capture->early_copy);
    if (!outer)
        return false;
    observation_set_stack(observation, outer);
    g_clear_pointer(&observation->kernel_addresses, g_bytes_unref);
    return true;
}

void scripts_settle(Session *session, Capture *capture)
{
    Observation *observation = capture_observation(capture);
    LiveThread *thread = capture->thread;
    if (observation->evidence.seen != SAMPLE_RUNNING || (observation->script && go_back_to_script(capture)))
        return;
    if (observation->script) {
        script_stack_unref(thread->script_before);
        thread->script_before = g_steal_pointer(&observation->script);
    }
    pair_with_later_stack(session, capture);
}

void scripts_conclude(Session *session, LiveThread *thread, Observation *observation)
{
    AddressSpace *space = thread->process->space;
    const Interpreter *interpreter = space ? address_space_interpreter(space) : NULL;
    if (interpreter && interpreter->type->walk_frame) {
        review_name(session, thread, interpreter);
        pass_on_note(session, interpreter);
    }
    g_clear_pointer(&thread->script_before, script_stack_unref);
    if (thread->process->has_scripts && observation->stack && !observation->script)
        observation->script = script_stack_missed(observation->stack);
}
