#include "analysis/idle/history.h"

#include "analysis/model/registry.h"
#include "analysis/model/timeline.h"

typedef struct {
    struct {
        const Process *process;
        const Stack *stack;
    } key;
    Habit habit;
} SharedPlace;

typedef struct {
    const Stack *stack;
    Habit habit;
} WaitPlace;

struct History {
    const Profile *profile;
    Registry *shared;    /* of SharedPlace */
    WaitPlace *longest;  /* by thread id */
    guint *numbers;      /* by stack id: from 1, among the places of the thread that is being studied */
    GHashTable *studied; /* of Process */
    GHashTable *parent_pids;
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
    guint *number = number_of(study, span->sample->stack);
    if (!*number)
        *number = g_array_append_vals(study->places, &(WaitPlace){.stack = span->sample->stack}, 1)->len;
    Habit *habit = &g_array_index(study->places, WaitPlace, *number - 1).habit;
    habit->samples += !is_update;
    habit->waited_ns += times_wall(span->times);
}

static void study_thread(History *history, const Thread *thread)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(WaitPlace));
    Study study = {.numbers = history->numbers, .places = places};
    timeline_walk(history->profile, thread, (Range){0, UINT64_MAX}, study_span, &study);
    for (guint i = 0; i < places->len; i++) {
        WaitPlace own = g_array_index(places, WaitPlace, i);
        *number_of(&study, own.stack) = 0;
        own.habit.elsewhere_ns = study.wall_ns - own.habit.waited_ns;
        own.habit.threads = 1;
        if (own.habit.waited_ns > history->longest[thread->id].habit.waited_ns)
            history->longest[thread->id] = own;

        Habit *shared = shared_habit(history, thread->process, own.stack);
        shared->waited_ns += own.habit.waited_ns;
        shared->elsewhere_ns += own.habit.elsewhere_ns;
        shared->samples += own.habit.samples;
        shared->threads++;
    }
}

static void study_process(History *history, const Process *process)
{
    if (g_hash_table_add(history->studied, (Process *)process))
        for (guint i = 0; i < process->threads->len; i++)
            study_thread(history, process->threads->pdata[i]);
}

Habit history_of_thread(History *history, const Thread *thread, const Stack *stack)
{
    study_process(history, thread->process);
    const WaitPlace *longest = &history->longest[thread->id];
    return longest->stack == stack ? longest->habit : (Habit){0};
}

Habit history_of_process(History *history, const Process *process, const Stack *stack)
{
    study_process(history, process);
    return *shared_habit(history, process, stack);
}

bool history_has_children(const History *history, const Process *process)
{
    return g_hash_table_contains(history->parent_pids, GUINT_TO_POINTER(process->pid));
}

History *history_new(const Profile *profile)
{
    History *history = g_new(History, 1);
    *history = (History){
        .profile = profile,
        .shared = REGISTRY_OF(SharedPlace),
        .longest = g_new0(WaitPlace, profile->threads->len + 1),
        .numbers = g_new0(guint, profile->stacks->len + 1),
        .studied = g_hash_table_new(NULL, NULL),
        .parent_pids = g_hash_table_new(NULL, NULL),
    };
    for (guint i = 0; i < profile->processes->len; i++) {
        const Process *process = profile->processes->pdata[i];
        if (!(process->flags & PROCESS_OUTSIDE))
            g_hash_table_add(history->parent_pids, GUINT_TO_POINTER(process->parent_pid));
    }
    return history;
}

void history_free(History *history)
{
    registry_free(history->shared);
    g_free(history->longest);
    g_free(history->numbers);
    g_hash_table_unref(history->studied);
    g_hash_table_unref(history->parent_pids);
    g_free(history);
}
