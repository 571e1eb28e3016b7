#include "analysis/idle/history.h"

#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"
#include "analysis/model/registry.h"
#include "analysis/model/timeline.h"

#define NOTICEABLE_SHARE 0.02
#define LIFE_SHARE 0.7

typedef struct {
    struct {
        const Process *process;
        const Stack *stack;
    } key;
    Habit habit;
} SharedPlace;

typedef struct {
    WaitPlace longest;
    TimeByWait sorted;
} ThreadHistory;

struct History {
    const Profile *profile;
    Registry *shared;       /* of SharedPlace */
    ThreadHistory *threads; /* by id */
    guint *numbers;         /* by stack id: from 1, among the places of the thread that is being studied */
    GHashTable *studied;    /* from a Process to its ProcessHistory */
    GHashTable *children;   /* from a PID to an array of Processes */
};

typedef struct {
    guint *numbers;
    GArray *places; /* of WaitPlace */
    uint64_t wall_ns;
    uint64_t latest_ns; /* when the previous sample was taken */
} Study;

static guint *number_of(const Study *study, const Stack *stack)
{
    return &study->numbers[stack ? stack->id : 0];
}

static Habit *shared_habit(History *history, const Process *process, const Stack *stack)
{
    SharedPlace *place = registry_item(history->shared, &(SharedPlace){.key = {process, stack}});
    return &place->habit;
}

/* A thread that has not moved gets another sample when more is known about its wait. */
static bool only_updates_wait(const Study *study, const TimedSample *sample)
{
    return sample->still_ns && sample->still_ns >= sample->time_ns - study->latest_ns && !sample->running_ns;
}

static void study_span(const Span *span, void *context)
{
    Study *study = context;
    study->wall_ns += times_wall(span->times);
    bool is_update = only_updates_wait(study, &span->timed);
    study->latest_ns = span->timed.time_ns;
    if (!span->sample->wait)
        return;
    const Stack *stack = stack_plain(span->sample->stack);
    guint *number = number_of(study, stack);
    if (!*number)
        *number = g_array_append_vals(study->places, &(WaitPlace){.stack = stack}, 1)->len;
    WaitPlace *place = &g_array_index(study->places, WaitPlace, *number - 1);
    if (!place->wait || *span->sample->wait->resource || !*place->wait->syscall)
        place->wait = span->sample->wait;
    place->habit.samples += !is_update;
    place->habit.waited_ns += times_wall(span->times);
}

bool wait_is_for_clients(const Wait *wait)
{
    return wait->flags & (WAIT_LISTENING | WAIT_INBOUND) || name_matches(wait->syscall, "accept*");
}

bool wait_is_doze(const Wait *wait)
{
    return wait->kind == WAIT_SLEEP || name_matches(wait->syscall, "*poll*|*select*");
}

static TimeByWait sort_time(const GArray *places, uint64_t wall_ns)
{
    TimeByWait sorted = {.wall_ns = wall_ns};
    bool has_clients = false;
    for (guint i = 0; i < places->len; i++) {
        const WaitPlace *place = &g_array_index(places, WaitPlace, i);
        sorted.dozing_ns += wait_is_doze(place->wait) ? place->habit.waited_ns : 0;
        sorted.condition_ns += place->wait->kind == WAIT_CONDITION ? place->habit.waited_ns : 0;
        has_clients |= wait_is_for_clients(place->wait);
    }
    sorted.dozing_ns = has_clients ? 0 : sorted.dozing_ns;
    return sorted;
}

static void study_thread(History *history, const Thread *thread, ProcessHistory *process)
{
    ThreadHistory *past = &history->threads[thread->id];
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(WaitPlace));
    Study study = {.numbers = history->numbers, .places = places};
    timeline_walk(history->profile, thread, (Range){0, UINT64_MAX}, study_span, &study);
    process->life_ns = MAX(process->life_ns, study.wall_ns);
    process->running_ns += study.wall_ns;
    past->sorted = sort_time(places, study.wall_ns);
    for (guint i = 0; i < places->len; i++) {
        WaitPlace own = g_array_index(places, WaitPlace, i);
        *number_of(&study, own.stack) = 0;
        own.habit.elsewhere_ns = study.wall_ns - own.habit.waited_ns;
        own.habit.threads = 1;
        own.thread = thread;
        if (own.habit.waited_ns > past->longest.habit.waited_ns)
            past->longest = own;
        if (share_of(own.habit.waited_ns, study.wall_ns) >= NOTICEABLE_SHARE)
            g_array_append_val(process->places, own);
        process->running_ns -= own.habit.waited_ns;

        Habit *shared = shared_habit(history, thread->process, own.stack);
        shared->waited_ns += own.habit.waited_ns;
        shared->elsewhere_ns += own.habit.elsewhere_ns;
        shared->samples += own.habit.samples;
        shared->threads++;
    }
}

const ProcessHistory *history_study(History *history, const Process *process)
{
    ProcessHistory *past = g_hash_table_lookup(history->studied, process);
    if (past)
        return past;
    past = g_new(ProcessHistory, 1);
    *past = (ProcessHistory){.places = g_array_new(FALSE, FALSE, sizeof(WaitPlace))};
    g_hash_table_insert(history->studied, (Process *)process, past);
    for (guint i = 0; i < process->threads->len; i++)
        study_thread(history, process->threads->pdata[i], past);
    return past;
}

Habit history_of_thread(History *history, const Thread *thread, const Stack *stack)
{
    history_study(history, thread->process);
    const WaitPlace *longest = &history->threads[thread->id].longest;
    return longest->stack == stack ? longest->habit : (Habit){0};
}

Habit history_of_process(History *history, const Process *process, const Stack *stack)
{
    history_study(history, process);
    return *shared_habit(history, process, stack);
}

TimeByWait history_time_by_wait(History *history, const Thread *thread)
{
    history_study(history, thread->process);
    return history->threads[thread->id].sorted;
}

bool history_waits_for_clients(History *history, const Process *process)
{
    const GArray *places = history_study(history, process)->places;
    for (guint i = 0; i < places->len; i++)
        if (wait_is_for_clients(g_array_index(places, WaitPlace, i).wait))
            return true;
    return false;
}

bool history_is_lifelong(History *history, const Process *process, uint64_t ns)
{
    return share_of(ns, history_study(history, process)->life_ns) >= LIFE_SHARE;
}

const GPtrArray *history_children(const History *history, const Process *process)
{
    return g_hash_table_lookup(history->children, GUINT_TO_POINTER(process->pid));
}

static void add_child(History *history, Process *child)
{
    GPtrArray *children = g_hash_table_lookup(history->children, GUINT_TO_POINTER(child->parent_pid));
    if (!children) {
        children = g_ptr_array_new();
        g_hash_table_insert(history->children, GUINT_TO_POINTER(child->parent_pid), children);
    }
    g_ptr_array_add(children, child);
}

static void process_history_free(void *past)
{
    g_array_unref(((ProcessHistory *)past)->places);
    g_free(past);
}

History *history_new(const Profile *profile)
{
    History *history = g_new(History, 1);
    *history = (History){
        .profile = profile,
        .shared = REGISTRY_OF(SharedPlace),
        .threads = g_new0(ThreadHistory, profile->threads->len + 1),
        .numbers = g_new0(guint, profile->stacks->len + 1),
        .studied = g_hash_table_new_full(NULL, NULL, NULL, process_history_free),
        .children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
    };
    for (guint i = 0; i < profile->processes->len; i++) {
        Process *process = profile->processes->pdata[i];
        if (!(process->flags & PROCESS_OUTSIDE))
            add_child(history, process);
    }
    return history;
}

void history_free(History *history)
{
    registry_free(history->shared);
    g_free(history->threads);
    g_free(history->numbers);
    g_hash_table_unref(history->studied);
    g_hash_table_unref(history->children);
    g_free(history);
}
