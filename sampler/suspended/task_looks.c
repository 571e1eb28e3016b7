#include "sampler/suspended/task_looks.h"

#include "base/clock.h"
#include "sampler/suspended/task_census.h"

#define USUAL_SHARE 0.01
#define PART_OF_LIMIT 0.25

enum {
    INTERVAL_NS = 250 * NS_PER_MS,
    /* The CPU time that may be saved up, so that a short recording has its few looks however large they are.
     */
    SAVINGS_NS = 200 * NS_PER_MS,
    FINISH_NS = 500 * NS_PER_MS,
    MOST_SLOTS = 4096,
    MOST_SLOTS_OF_SNAPSHOT = 32768,
};

TaskLooks task_looks_start(double max_cpu, bool is_snapshot, uint64_t now_ns)
{
    return (TaskLooks){
        .share = max_cpu > 0 ? MIN(USUAL_SHARE, max_cpu * PART_OF_LIMIT) : USUAL_SHARE,
        .most_slots = is_snapshot ? MOST_SLOTS_OF_SNAPSHOT : MOST_SLOTS,
        .savings_ns = SAVINGS_NS,
        .due_ns = is_snapshot ? UINT64_MAX : now_ns,
        .since_ns = now_ns,
    };
}

static void look_at(const TaskLooks *looks, TaskTable *table, LiveProcess *process, const TaskReader *reader,
                    uint64_t now_ns)
{
    const LiveThread *thread = process->threads->pdata[0];
    TaskLook *look = task_look_new();
    look->pid = process->pid;
    look->tid = thread->tid;
    look->time_ns = now_ns;
    uint64_t from_ns = MAX(process->tasks_looked_ns, looks->since_ns);
    look->length_ns = look->time_ns - MIN(from_ns, look->time_ns);
    process->tasks_looked_ns = MAX(from_ns, look->time_ns);

    TaskCensus census = {.space = process->space,
                         .reader = reader,
                         .most_slots = looks->most_slots,
                         .known = &process->known_tasks};
    process->has_tasks |= task_census_take(&census, look);
    const char *note = reader->type && reader->type->note ? reader->type->note(reader->reader) : NULL;
    if (note)
        queue_note(table->queue, g_intern_string(note), "%s", note);
    if (process->has_tasks)
        queue_tasks(table->queue, look);
    else
        task_look_free(look);
    process_rest(process);
}

/* Goes on from where the last round ran out. */
static void look_around(TaskLooks *looks, TaskTable *table, uint64_t now_ns)
{
    guint count = table->processes->len;
    for (guint i = 0; i < count && looks->savings_ns > 0; i++) {
        LiveProcess *process = table->processes->pdata[looks->next_process++ % count];
        const TaskReader *reader = process->space ? address_space_task_reader(process->space) : NULL;
        if (!reader || process->threads->len == 0)
            continue;
        uint64_t began_ns = clock_thread_cpu_ns();
        look_at(looks, table, process, reader, now_ns);
        looks->savings_ns -= (double)(clock_thread_cpu_ns() - began_ns);
    }
}

void task_looks_advance(TaskLooks *looks, TaskTable *table, uint64_t now_ns)
{
    if (now_ns < looks->due_ns)
        return;
    uint64_t passed_ns = now_ns - MIN(looks->earned_ns ?: now_ns, now_ns);
    looks->savings_ns = MIN(looks->savings_ns + looks->share * (double)passed_ns, SAVINGS_NS);
    looks->earned_ns = now_ns;
    /* Uneven, like the ticks, so that a periodic program cannot hide. */
    looks->due_ns = now_ns + (uint64_t)(INTERVAL_NS * g_random_double_range(0.5, 1.5));
    look_around(looks, table, now_ns);
}

void task_looks_finish(TaskLooks *looks, TaskTable *table, uint64_t end_ns)
{
    looks->savings_ns = FINISH_NS;
    look_around(looks, table, end_ns);
}
