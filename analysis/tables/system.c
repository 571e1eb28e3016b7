#include "analysis/tables/system.h"

#include "analysis/model/frames.h"

#define SEMAPHORE_FRAMES "percpu_rwsem_wait|percpu_down_read*|__percpu_down_read"

/* The only per-CPU semaphores that these take themselves are those that a freeze holds. */
#define WRITER_FRAMES                                                                                        \
    "mnt_want_write*|vfs_write|vfs_writev|vfs_fallocate|do_sys_ftruncate|do_ftruncate|*_page_mkwrite|"       \
    "__sb_start_write|sb_start_*"

static void add_overlap(Cpu *cpu, const CpuEvent *event, uint64_t overlap_ns)
{
    for (CpuUse use = 0; use < CPU_USE_COUNT; use++)
        cpu->use_ns[use] += (uint64_t)((unsigned __int128)event->use_ns[use] * overlap_ns / event->length_ns);
}

static int compare_cpus(const void *left, const void *right)
{
    const Cpu *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

GArray *system_cpus(const Query *query)
{
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(Cpu));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* a number, to its index plus one */
    for (guint i = 0; i < query->profile->cpu_times->len; i++) {
        const CpuEvent *event = &g_array_index(query->profile->cpu_times, CpuEvent, i);
        Range range = {event->time_ns - MIN(event->length_ns, event->time_ns), event->time_ns};
        uint64_t overlap_ns = range_length(range_intersect(range, query->range));
        if (!overlap_ns)
            continue;
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, GUINT_TO_POINTER(event->number)));
        if (!place) {
            place = g_array_append_vals(cpus, &(Cpu){.number = event->number}, 1)->len;
            g_hash_table_insert(places, GUINT_TO_POINTER(event->number), GUINT_TO_POINTER(place));
        }
        add_overlap(&g_array_index(cpus, Cpu, place - 1), event, overlap_ns);
    }
    g_array_sort(cpus, compare_cpus);
    return cpus;
}

Cpu system_cpus_sum(const GArray *cpus)
{
    Cpu sum = {0};
    for (guint i = 0; i < cpus->len; i++)
        for (CpuUse use = 0; use < CPU_USE_COUNT; use++)
            sum.use_ns[use] += g_array_index(cpus, Cpu, i).use_ns[use];
    return sum;
}

uint64_t cpu_time_ns(const Cpu *cpu, unsigned uses)
{
    uint64_t ns = 0;
    for (CpuUse use = 0; use < CPU_USE_COUNT; use++)
        ns += uses & 1U << use ? cpu->use_ns[use] : 0;
    return ns;
}

bool system_is_subject(const Query *query)
{
    return query->profile->start.flags & START_WHOLE_SYSTEM && !query->filter->pids && !query->filter->thread;
}

bool row_is_uninterruptible(const Row *row)
{
    return row->wait && row->wait->flags & WAIT_UNINTERRUPTIBLE && row->wait->kind != WAIT_CHILD;
}

SortedWaits system_sort_waits(const Query *query, const GPtrArray *rows)
{
    if (!system_is_subject(query))
        return (SortedWaits){g_ptr_array_new(), groups_of_waits(rows, MERGE_CALLERS)};
    g_autoptr(GPtrArray) uninterruptible = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_sized_new(rows->len);
    for (guint i = 0; i < rows->len; i++) {
        Row *row = rows->pdata[i];
        g_ptr_array_add(row_is_uninterruptible(row) ? uninterruptible : others, row);
    }
    return (SortedWaits){groups_of_kernel_waits(uninterruptible), groups_of_waits(others, MERGE_CALLERS)};
}

void sorted_waits_clear(SortedWaits *waits)
{
    g_ptr_array_unref(waits->uninterruptible);
    g_ptr_array_unref(waits->others);
}

static int compare_interruptibility(const void *left, const void *right)
{
    return row_is_uninterruptible((*(Group **)right)->typical) -
           row_is_uninterruptible((*(Group **)left)->typical);
}

void system_put_uninterruptible_first(const Query *query, GPtrArray *groups)
{
    if (system_is_subject(query))
        g_ptr_array_sort(groups, compare_interruptibility);
}

bool kernel_stack_awaits_thaw(const Stack *kernel_stack)
{
    const Stack *wait = kernel_stack_reason(kernel_stack), *caller = wait;
    while (caller && name_matches(caller->frame->function, SEMAPHORE_FRAMES))
        caller = caller->caller;
    return caller && caller != wait && name_matches(caller->frame->function, WRITER_FRAMES);
}
