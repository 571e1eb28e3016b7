#include "sampler/suspended/task_census.h"

enum {
    MOST_PLACES = 512,      /* any more become one, with no stack */
    MOST_ADDRESSES = 8,     /* of one place, that are told apart */
    MOST_DESCRIPTORS = 128, /* of one place, that are asked */
    MOST_DESCRIPTORS_OF_LOOK = 512,
    LEAST_DESCRIPTORS = 4,
};

typedef struct {
    uint64_t address;
    int descriptor;
    bool is_new;
} CountedTask;

/* A place, while its tasks are read. */
typedef struct {
    TaskPlace *place;
    TaskAwaits awaits;
    GArray *tasks; /* of CountedTask */
} PlaceTally;

typedef struct {
    const TaskCensus *census;
    TaskLook *look;
    GHashTable *tallies; /* by the hash of the place */
    GHashTable *known;
} CountingTasks;

static void tally_free(void *tally)
{
    g_array_unref(((PlaceTally *)tally)->tasks);
    g_free(tally);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* With 64 bits, two of a few hundred places are not going to share one. */
static uint64_t place_hash(const SuspendedTask *task)
{
    uint64_t hash = mix(task->creator, task->awaits << 2 | task->is_truncated << 1 | task->is_internal);
    hash = mix(hash, task->reason ? g_str_hash(task->reason) : 0);
    for (guint i = 0; i < task->addresses->len; i++)
        hash = mix(hash, g_array_index(task->addresses, uint64_t, i));
    for (guint i = 0; i < task->frames->len; i++) {
        const ScriptFrame *frame = &g_array_index(task->frames, ScriptFrame, i);
        hash = mix(mix(hash, (uint64_t)g_str_hash(frame->function) << 32 | frame->line),
                   g_str_hash(frame->file));
    }
    return hash;
}

static CallStack *locate_calls(AddressSpace *space, const uint64_t *addresses, size_t count, BacktraceEnd end)
{
    g_autofree BacktraceFrame *frames = g_new(BacktraceFrame, count + 1);
    for (size_t i = 0; i < count; i++)
        frames[i] = (BacktraceFrame){.code = address_space_locate(space, addresses[i]), .pc = addresses[i]};
    return call_stack_new(frames, count, end);
}

static PlaceTally *add_tally(const CountingTasks *counting, const SuspendedTask *task, uint64_t hash)
{
    AddressSpace *space = counting->census->space;
    TaskPlace *place = task_look_add_place(counting->look);
    place->script =
        script_stack_new(counting->census->reader->module, (const ScriptFrame *)task->frames->data,
                         task->frames->len, SCRIPT_WHOLE);
    place->stack = locate_calls(space, (const uint64_t *)task->addresses->data,
                                MIN(task->addresses->len, BACKTRACE_MAX_FRAMES),
                                task->is_truncated ? BACKTRACE_TOO_DEEP : BACKTRACE_COMPLETE);
    place->creator = task->creator ? locate_calls(space, &task->creator, 1, BACKTRACE_COMPLETE) : NULL;
    place->reason = g_strdup(task->reason);
    place->flags =
        (task->is_internal ? TASKS_INTERNAL : 0) | (task->awaits == AWAITS_TASKS ? TASKS_AWAIT_OTHERS : 0);

    PlaceTally *tally = g_new(PlaceTally, 1);
    *tally = (PlaceTally){
        .place = place, .awaits = task->awaits, .tasks = g_array_new(false, false, sizeof(CountedTask))};
    g_hash_table_insert(counting->tallies, GSIZE_TO_POINTER(hash), tally);
    return tally;
}

static void count_task(const CountingTasks *counting, SuspendedTask *task)
{
    uint64_t hash = place_hash(task);
    if (counting->look->places->len >= MOST_PLACES &&
        !g_hash_table_contains(counting->tallies, GSIZE_TO_POINTER(hash))) {
        *task = (SuspendedTask){.addresses = g_array_set_size(task->addresses, 0),
                                .frames = g_array_set_size(task->frames, 0),
                                .descriptor = -1};
        hash = place_hash(task);
    }
    PlaceTally *tally =
        g_hash_table_lookup(counting->tallies, GSIZE_TO_POINTER(hash)) ?: add_tally(counting, task, hash);
    CountedTask counted = {.address = task->address, .descriptor = task->descriptor};
    if (counting->known && task->id) {
        void *key = GSIZE_TO_POINTER(mix(hash, task->id));
        GHashTable *before = *counting->census->known;
        g_hash_table_add(counting->known, key);
        counted.is_new = before && !g_hash_table_contains(before, key);
    }
    g_array_append_val(tally->tasks, counted);
    tally->place->seen++;
}

/* Cuts `total` into `parts` equal stretches, and picks one at random from that of `index`. A fixed step could
 * fall in with a pattern, such as a reader and a writer for each connection. */
static size_t pick(size_t index, size_t parts, size_t total)
{
    size_t first = index * total / parts, length = (index + 1) * total / parts - first;
    return first + (length > 1 ? g_random_int() % length : 0);
}

static void read_slots(const CountingTasks *counting, size_t wanted, size_t slots)
{
    const TaskReader *reader = counting->census->reader;
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ScriptFrame));
    /* Looking up an address may find the runtime unmapped, which closes the reader. */
    for (size_t i = 0; i < wanted && reader->type; i++) {
        SuspendedTask task = {.addresses = g_array_set_size(addresses, 0),
                              .frames = g_array_set_size(frames, 0),
                              .descriptor = -1};
        if (reader->type->read_slot(reader->reader, pick(i, wanted, slots), &task))
            count_task(counting, &task);
    }
}

static Cause bare_cause(TaskAwaits awaits)
{
    static const WaitKind kinds[] = {
        [AWAITS_UNKNOWN] = WAIT_OTHER,   [AWAITS_LOCK] = WAIT_LOCK,   [AWAITS_CONDITION] = WAIT_CONDITION,
        [AWAITS_TASKS] = WAIT_CONDITION, [AWAITS_TIMER] = WAIT_SLEEP, [AWAITS_INPUT] = WAIT_NETWORK,
        [AWAITS_OUTPUT] = WAIT_NETWORK,
    };
    return (Cause){.kind = kinds[awaits], .flags = awaits == AWAITS_OUTPUT ? WAIT_WRITING : 0};
}

static void split_by_descriptor(const CountingTasks *counting, const PlaceTally *tally, size_t most)
{
    size_t wanted = MIN(tally->tasks->len, most);
    for (size_t i = 0; i < wanted; i++) {
        const CountedTask *task =
            &g_array_index(tally->tasks, CountedTask, pick(i, wanted, tally->tasks->len));
        TaskWaiters waiters = {.cause = bare_cause(tally->awaits), .seen = 1, .newcomers = task->is_new};
        if (task->descriptor >= 0)
            task_waiters_identify(&waiters, counting->look->tid, task->descriptor);
        g_array_append_val(tally->place->waiters, waiters);
    }
}

/* The tasks of one place that wait at one address. */
typedef struct {
    uint64_t address;
    uint64_t seen;
    uint64_t newcomers;
} AddressRun;

static int compare_addresses(const void *left, const void *right)
{
    const CountedTask *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static int compare_runs(const void *left, const void *right)
{
    const AddressRun *a = left, *b = right;
    return (a->seen < b->seen) - (a->seen > b->seen);
}

/* The longest first. */
static GArray *runs_of(GArray *tasks)
{
    g_array_sort(tasks, compare_addresses);
    GArray *runs = g_array_new(false, false, sizeof(AddressRun));
    for (guint i = 0; i < tasks->len; i++) {
        const CountedTask *task = &g_array_index(tasks, CountedTask, i);
        if (i == 0 || task->address != task[-1].address)
            g_array_append_vals(runs, &(AddressRun){.address = task->address}, 1);
        AddressRun *run = &g_array_index(runs, AddressRun, runs->len - 1);
        run->seen++;
        run->newcomers += task->is_new;
    }
    g_array_sort(runs, compare_runs);
    return runs;
}

/* An address that is in no variable is worth a label only if tasks meet there. Else each of thousands would
 * have its own. */
static void split_by_address(const CountingTasks *counting, const PlaceTally *tally)
{
    g_autoptr(GArray) runs = runs_of(tally->tasks);
    TaskWaiters rest = {.cause = bare_cause(tally->awaits)};
    for (guint i = 0; i < runs->len; i++) {
        const AddressRun *run = &g_array_index(runs, AddressRun, i);
        bool is_asked = i < MOST_ADDRESSES && run->address;
        ModuleAddress variable =
            is_asked ? address_space_locate(counting->census->space, run->address) : (ModuleAddress){0};
        if (!variable.module && !(is_asked && run->seen > 1)) {
            rest.seen += run->seen;
            rest.newcomers += run->newcomers;
            continue;
        }
        TaskWaiters waiters = {.cause = rest.cause, .seen = run->seen, .newcomers = run->newcomers};
        waiters.cause.resource =
            g_strdup_printf("%s at 0x%" G_GINT64_MODIFIER "x",
                            tally->awaits == AWAITS_LOCK ? "lock" : "object", run->address);
        waiters.cause.resource_type = RESOURCE_FUTEX;
        waiters.cause.variable = module_ref(variable.module) ? variable : (ModuleAddress){0};
        g_array_append_val(tally->place->waiters, waiters);
    }
    if (rest.seen)
        g_array_append_val(tally->place->waiters, rest);
}

static bool awaits_descriptor(const PlaceTally *tally)
{
    return tally->awaits == AWAITS_INPUT || tally->awaits == AWAITS_OUTPUT;
}

static void split_places(const CountingTasks *counting)
{
    g_autoptr(GList) tallies = g_hash_table_get_values(counting->tallies);
    size_t sharers = 0;
    for (const GList *link = tallies; link; link = link->next)
        sharers +=
            awaits_descriptor(link->data) && ((PlaceTally *)link->data)->tasks->len > LEAST_DESCRIPTORS;
    size_t most = CLAMP(MOST_DESCRIPTORS_OF_LOOK / MAX(sharers, 1), LEAST_DESCRIPTORS, MOST_DESCRIPTORS);
    for (const GList *link = tallies; link; link = link->next) {
        if (awaits_descriptor(link->data))
            split_by_descriptor(counting, link->data, most);
        else
            split_by_address(counting, link->data);
    }
}

bool task_census_take(const TaskCensus *census, TaskLook *look)
{
    size_t slots = census->reader->type->count_slots(census->reader->reader);
    slots = MIN(slots, UINT32_MAX);
    size_t wanted = MIN(slots, census->most_slots);
    look->language = census->reader->type->language;
    look->weight = wanted ? (double)slots / (double)wanted : 1;

    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, tally_free);
    CountingTasks counting = {
        .census = census,
        .look = look,
        .tallies = tallies,
        .known = slots && wanted == slots ? g_hash_table_new(NULL, NULL) : NULL,
    };
    read_slots(&counting, wanted, slots);
    split_places(&counting);
    g_clear_pointer(census->known, g_hash_table_unref);
    *census->known = counting.known;
    return slots > 0;
}
