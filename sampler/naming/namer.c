#include "sampler/naming/namer.h"

#include "base/cache.h"
#include "kernel-syms/kernel_stack.h"
#include "kernel-syms/syscalls.h"
#include "sampler/cause/common/wchan.h"
#include "sampler/cause/finder.h"
#include "sampler/naming/kernel_frames.h"
#include "sampler/naming/user_frames.h"

enum {
    MAX_WAIT_SITES = 16384,
    MAX_OUTSIDE_LINKS = 4,
};

struct Namer {
    Interner *interner;
    ThreadIds *thread_ids;
    CauseFinder *finder;
    Symbolizer *symbolizer;
    UserFrames *user_frames;
    KernelFrames *kernel_frames;
    const char *last_note;
    GHashTable *wait_sites; /* a set: each thread and stack at which a wait was read */
};

static gpointer site_key(const SampleEvent *sample)
{
    return GSIZE_TO_POINTER((uint64_t)sample->thread << 32 | sample->stack);
}

static guint site_hash(gconstpointer key)
{
    uint64_t site = GPOINTER_TO_SIZE(key);
    return (guint)(site + (site >> 32) * 65599);
}

Namer *namer_new(Interner *interner, ThreadIds *thread_ids, CauseFinder *finder, NamingOptions options)
{
    Namer *namer = g_new(Namer, 1);
    Symbolizer *symbolizer = symbolizer_new(options.use_debuginfod, options.name_server);
    *namer = (Namer){
        .interner = interner,
        .thread_ids = thread_ids,
        .finder = finder,
        .symbolizer = symbolizer,
        .user_frames = user_frames_new(interner, symbolizer, options.finds_loops),
        .kernel_frames = kernel_frames_new(interner, "/proc/kallsyms"),
        .wait_sites = g_hash_table_new(site_hash, NULL),
    };
    return namer;
}

void namer_free(Namer *namer)
{
    g_hash_table_unref(namer->wait_sites);
    kernel_frames_free(namer->kernel_frames);
    user_frames_free(namer->user_frames);
    symbolizer_free(namer->symbolizer);
    g_free(namer);
}

/* The part of a wait that is known even if the thread has moved on. */
static WaitEvent name_call(Namer *namer, const Observation *observation)
{
    WaitEvent wait = {.kind = observation->cause.kind, .flags = observation->cause.flags};
    wait.flags &= ~(WAIT_HOLDER_IS_PROCESS | WAIT_HOLDER_EXCLUSIVE | WAIT_HOLDER_SERVES |
                    WAIT_IN_TRANSACTION | WAIT_IN_STATEMENT);
    wait.wchan = intern_string(namer->interner, observation->wchan);
    long number = observation->has_call ? observation->call.number : PROC_UNKNOWN_SYSCALL;
    g_autofree char *kernel_text = number == PROC_UNKNOWN_SYSCALL ? g_strdup(observation->kernel_text) : NULL;
    if (number >= 0 || kernel_stack_syscall(kernel_text, &number)) {
        const char *name = syscall_name(number);
        g_autofree char *numbered = name ? NULL : g_strdup_printf("syscall_%ld", number);
        wait.syscall = intern_string(namer->interner, name ? name : numbered);
    }
    return wait;
}

/* Fills in the holder; and for one that is not profiled, what it waits for, through up to `links` more. */
// NOLINTNEXTLINE(misc-no-recursion): `links` bounds it
static void name_holder(Namer *namer, const Cause *cause, WaitEvent *wait, int links)
{
    bool is_outside;
    wait->holder = thread_ids_holder(namer->thread_ids, cause, &is_outside);
    if (!is_outside)
        return;
    wait->holder_state = intern_string(namer->interner, cause->holder_state);
    g_auto(Cause) next = links ? cause_of_holder(namer->finder, cause) : (Cause){0};
    if (!next.event)
        return;
    WaitEvent next_wait = {.kind = next.kind, .flags = next.flags, .resource_type = next.resource_type};
    next_wait.resource = intern_string(namer->interner, next.resource);
    next_wait.event = intern_string(namer->interner, next.event);
    name_holder(namer, &next, &next_wait, links - 1);
    wait->holder_wait = intern_wait(namer->interner, next_wait);
}

static void name_resource(Namer *namer, const Cause *cause, WaitEvent *wait)
{
    g_autofree char *variable =
        cause->variable.module ? symbolizer_variable(namer->symbolizer, cause->variable) : NULL;
    wait->resource = intern_string(namer->interner, variable ? variable : cause->resource);
    wait->resource_type = variable ? RESOURCE_OTHER : cause->resource_type;
}

static WaitId name_certain_wait(Namer *namer, Observation *observation)
{
    Cause *cause = &observation->cause;
    if (cause->kind == WAIT_SLEEP && cause->detail)
        cause->caller_may_retry = user_frames_may_retry(namer->user_frames, observation->stack);
    cause_complete(namer->finder, cause);
    if (cause->note && cause->note != namer->last_note)
        intern_send(namer->interner,
                    &(Event){.type = EVENT_NOTE, .note.text = namer->last_note = cause->note});
    WaitEvent wait = name_call(namer, observation);
    name_resource(namer, cause, &wait);
    wait.peer = intern_string(namer->interner, cause->peer);
    wait.event = intern_string(namer->interner, cause->event);
    if (observation->sample.stack && wait.resource_type != RESOURCE_UNKNOWN_SOCKET)
        g_hash_table_add(namer->wait_sites, site_key(&observation->sample));

    wait.flags = cause->flags;
    name_holder(namer, cause, &wait, MAX_OUTSIDE_LINKS);
    return intern_wait(namer->interner, wait);
}

static void name_script_object(Observation *observation)
{
    Cause *cause = &observation->cause;
    ScriptObject object;
    if (!cause->is_semaphore || cause->variable.module || !observation->stack ||
        !script_stack_name_semaphore(observation->script, observation->stack, &object))
        return;
    cause->kind = object.is_lock ? WAIT_LOCK : WAIT_CONDITION;
    g_free(cause->resource);
    cause->resource = g_strdup(object.name);
}

/* If such a loop seems to wait on one socket, it has no other, and the cause becomes a bare poll. */
static void disregard_own_socket(Observation *observation)
{
    if (observation->cause.kind != WAIT_NETWORK || !script_stack_watches_own_socket(observation->script))
        return;
    Cause poll = {.kind = WAIT_POLL, .flags = observation->cause.flags & WAIT_TIMED};
    cause_clear(&observation->cause);
    observation->cause = poll;
}

static WaitId name_wait(Namer *namer, Observation *observation)
{
    bool blocked = observation->sample.state == SAMPLE_BLOCKED;
    Cause *cause = &observation->cause;
    if (blocked && observation->script) {
        name_script_object(observation);
        disregard_own_socket(observation);
    }
    if (blocked && cause->kind == WAIT_CONDITION && !cause->holder_pid && !cause->event &&
        user_frames_take_lock(namer->user_frames, observation->stack)) {
        cause->kind = WAIT_LOCK;
        cause->flags |= WAIT_KIND_BY_NAME;
    }
    if (blocked && !observation->cause_is_late)
        return name_certain_wait(namer, observation);
    /* A wait event that was read late may be that of the next wait, and so may the kind that it gave. */
    if (cause->event && g_strcmp0(cause->resource, cause->event) == 0)
        cause->kind = wchan_wait_kind(observation->wchan);
    if (blocked || observation->sample.state == SAMPLE_WOKEN)
        observation->sample.flags |= SAMPLE_WAIT_MISSED;
    return blocked ? intern_wait(namer->interner, name_call(namer, observation)) : 0;
}

void namer_name_stacks(Namer *namer, Observation *observation)
{
    observation->sample.kernel_stack = kernel_frames_name(namer->kernel_frames, observation);
    observation->sample.stack = user_frames_name(namer->user_frames, observation);
}

void namer_send_sample(Namer *namer, Observation *observation)
{
    SampleEvent *sample = &observation->sample;
    cache_trim((Cache){namer->wait_sites, MAX_WAIT_SITES});
    sample->thread = thread_ids_find(namer->thread_ids, observation->tid);
    namer_name_stacks(namer, observation);
    observation->evidence.has_waited_here = observation->evidence.seen == SAMPLE_RUNNING &&
                                            g_hash_table_contains(namer->wait_sites, site_key(sample));
    Verdict verdict = sample_classify(&observation->evidence);
    sample->state = verdict.state;
    sample->flags |= verdict.flags;
    sample->wait = name_wait(namer, observation);
    intern_send(namer->interner, &(Event){.type = EVENT_SAMPLE, .sample = *sample});

    for (char *note; (note = symbolizer_take_note(namer->symbolizer)); g_free(note))
        intern_send(namer->interner, &(Event){.type = EVENT_NOTE, .note.text = note});
}

void namer_send_wakeup(Namer *namer, const Waking *waking)
{
    WakeupEvent event = waking->event;
    event.thread = thread_ids_find(namer->thread_ids, waking->wait->tid);
    event.wait_stack = user_frames_name(namer->user_frames, waking->wait);
    event.waker = waking_thread(waking, namer->thread_ids);
    /* A waker has gone on by the time that its stack comes, so its interpreted frames cannot be had. */
    g_autoptr(ScriptStack) script = waking->stack ? script_stack_missed(waking->stack) : NULL;
    event.stack =
        user_frames_name(namer->user_frames, &(Observation){.stack = waking->stack, .script = script});
    event.remedy = intern_string(namer->interner, waking->remedy);
    if (waking->kernel_addresses) {
        g_autofree char *names = kernel_frames_list(namer->kernel_frames, waking->kernel_addresses);
        event.source = waking_interrupt_source(names);
    }
    intern_send(namer->interner, &(Event){.type = EVENT_WAKEUP, .wakeup = event});
}

static WaitId name_task_wait(Namer *namer, const Cause *cause, const char *reason)
{
    WaitEvent wait = {.kind = cause->kind, .flags = cause->flags};
    wait.event = intern_string(namer->interner, reason);
    name_resource(namer, cause, &wait);
    name_holder(namer, cause, &wait, 0);
    return intern_wait(namer->interner, wait);
}

static void send_task_place(Namer *namer, const TaskLook *look, TaskPlace *place, TasksEvent event)
{
    event.stack =
        user_frames_name(namer->user_frames, &(Observation){.stack = place->stack, .script = place->script});
    event.creator = user_frames_name(namer->user_frames, &(Observation){.stack = place->creator});
    event.flags = place->flags;
    task_waiters_complete(namer->finder, look->pid, look->tid, place->waiters);
    uint64_t asked = 0;
    for (guint i = 0; i < place->waiters->len; i++)
        asked += g_array_index(place->waiters, TaskWaiters, i).seen;
    for (guint i = 0; i < place->waiters->len; i++) {
        const TaskWaiters *waiters = &g_array_index(place->waiters, TaskWaiters, i);
        double weight = look->weight * (double)place->seen / (double)asked;
        event.wait = name_task_wait(namer, &waiters->cause, place->reason);
        event.count = (uint64_t)(weight * (double)waiters->seen + 0.5);
        event.seen = waiters->seen == asked ? place->seen : waiters->seen;
        event.newcomers = (uint64_t)(weight * (double)waiters->newcomers + 0.5);
        intern_send(namer->interner, &(Event){.type = EVENT_TASKS, .tasks = event});
    }
}

void namer_send_tasks(Namer *namer, TaskLook *look)
{
    TasksEvent event = {
        .process = thread_ids_find_process(namer->thread_ids, look->pid),
        .language = intern_string(namer->interner, look->language),
        .time_ns = look->time_ns,
        .length_ns = look->length_ns,
    };
    if (look->places->len == 0)
        intern_send(namer->interner, &(Event){.type = EVENT_TASKS, .tasks = event});
    for (guint i = 0; i < look->places->len; i++)
        send_task_place(namer, look, look->places->pdata[i], event);
}

void namer_age(Namer *namer)
{
    intern_age(namer->interner);
    user_frames_age(namer->user_frames);
}

void namer_forget(Namer *namer)
{
    g_hash_table_remove_all(namer->wait_sites);
    user_frames_forget(namer->user_frames);
    kernel_frames_forget(namer->kernel_frames);
}

void namer_free_module(Namer *namer, CodeModule *module)
{
    user_frames_forget_module(namer->user_frames, module);
    symbolizer_forget_module(namer->symbolizer, module);
    module_unref(module);
}
