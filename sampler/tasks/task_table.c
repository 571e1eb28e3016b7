#include "sampler/tasks/task_table.h"

#include "base/clock.h"
#include "proc/command_line.h"
#include "proc/listing.h"
#include "proc/pid_map.h"
#include "proc/process.h"
#include "sampler/access/diagnosis.h"

#include <errno.h>
#include <string.h>

enum {
    DESCRIPTORS_PER_PROCESS = 2,
    AMPLE_DESCRIPTORS = 4096,
};

static void thread_free(gpointer data)
{
    LiveThread *thread = data;
    thread_files_close(&thread->files);
    g_clear_pointer(&thread->withheld, withheld_call_free);
    g_clear_pointer(&thread->spare_shot, perf_shot_free);
    g_clear_pointer(&thread->timing.timer, wait_timer_free);
    observation_free(thread->wait);
    recent_stacks_clear(&thread->recent);
    script_stack_unref(thread->script_before);
    g_free(thread);
}

static void process_free(gpointer data)
{
    LiveProcess *process = data;
    g_ptr_array_unref(process->threads);
    g_clear_pointer(&process->space, address_space_free);
    g_clear_pointer(&process->known_tasks, g_hash_table_unref);
    g_free(process->title);
    g_free(process->user);
    g_free(process->arguments);
    g_free(process);
}

TaskTable *task_table_new(ModuleCache *modules, Queue *queue, long spare_descriptors)
{
    TaskTable *tasks = g_new(TaskTable, 1);
    *tasks = (TaskTable){
        .processes = g_ptr_array_new_with_free_func(process_free),
        .threads = g_hash_table_new(NULL, NULL),
        .by_pid = g_hash_table_new(NULL, NULL),
        .spare_descriptors = spare_descriptors,
        .quotas = quotas_new(),
        .modules = modules,
        .queue = queue,
    };
    return tasks;
}

void task_table_free(TaskTable *tasks)
{
    g_ptr_array_unref(tasks->processes);
    g_hash_table_unref(tasks->threads);
    g_hash_table_unref(tasks->by_pid);
    quotas_free(tasks->quotas);
    g_free(tasks);
}

LiveProcess *task_table_process(const TaskTable *tasks, pid_t pid)
{
    return g_hash_table_lookup(tasks->by_pid, GINT_TO_POINTER(pid));
}

LiveThread *task_table_thread(const TaskTable *tasks, pid_t tid)
{
    return g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(tid));
}

static void announce_process(TaskTable *tasks, const LiveProcess *process, bool is_new)
{
    ProcessEvent event = {.pid = process->pid,
                          .parent_pid = process->parent_pid,
                          .name = process->name,
                          .title = process->title,
                          .user = process->user,
                          .arguments = process->arguments,
                          .flags = process->is_kernel_thread ? PROCESS_KERNEL : 0};
    queue_process(tasks->queue, event, is_new);
}

/* An interpreter's name for a thread counts unless the program has given the kernel another. */
static const char *shown_name(const LiveThread *thread)
{
    bool is_inherited = strcmp(thread->name, thread->process->name) == 0;
    bool prefers_script = is_inherited || g_str_has_prefix(thread->script_name, thread->name);
    return *thread->script_name && prefers_script ? thread->script_name : thread->name;
}

static void announce_thread(TaskTable *tasks, const LiveThread *thread, bool is_new)
{
    queue_thread(tasks->queue, thread->process->pid,
                 (ThreadEvent){.tid = thread->tid, .name = shown_name(thread)}, is_new);
}

/* A worker's name ends in the queue that it served last, as in "kworker/u4:2-flush-8:0". That would misname
 * the rest of its time. A rescuer, "kworker/R-kblockd", keeps to one queue. */
static void copy_lasting_name(char name[PROC_NAME_SIZE], const LiveProcess *process, const char *current)
{
    g_strlcpy(name, current, PROC_NAME_SIZE);
    if (process->is_kernel_thread && g_str_has_prefix(name, "kworker/") &&
        !g_str_has_prefix(name, "kworker/R"))
        name[strcspn(name, "+-")] = '\0';
}

void task_table_add_thread(TaskTable *tasks, LiveProcess *process, pid_t tid, uint64_t born_ns)
{
    if (task_table_thread(tasks, tid))
        return;
    ThreadFiles files = thread_files_init(process->pid, tid, &tasks->spare_descriptors);
    ProcStat stat;
    if (!thread_files_stat(&files, &stat) || proc_has_exited(&stat)) {
        thread_files_close(&files);
        return;
    }
    /* Scarce descriptors are better spent on schedstat. */
    if (tasks->spare_descriptors < AMPLE_DESCRIPTORS)
        thread_files_trim(&files);
    LiveThread *thread = g_new(LiveThread, 1);
    *thread = (LiveThread){
        .process = process,
        .tid = tid,
        .start_ticks = stat.start_ticks,
        .files = files,
        .born_ns = born_ns,
        .account.born_ns = born_ns,
    };
    copy_lasting_name(thread->name, process, stat.name);
    g_ptr_array_add(process->threads, thread);
    process->looks_without_sleepers = 0;
    g_hash_table_insert(tasks->threads, GINT_TO_POINTER(tid), thread);
    announce_thread(tasks, thread, true);
}

void task_table_add_threads(TaskTable *tasks, LiveProcess *process, uint64_t born_ns)
{
    g_autoptr(GArray) tids = listing_threads(process->pid);
    for (guint i = 0; i < tids->len; i++)
        task_table_add_thread(tasks, process, g_array_index(tids, pid_t, i), born_ns);
}

static MmGuard *guard_of(const LiveProcess *process)
{
    return process->space ? address_space_guard(process->space) : NULL;
}

static void open_memory(TaskTable *tasks, LiveProcess *process, pid_t tid, bool is_newborn)
{
    process->space =
        (is_newborn ? address_space_open_newborn : address_space_open)(tasks->modules, process->pid, tid);
    if (process->space) {
        process->holds_descriptors = tasks->spare_descriptors >= DESCRIPTORS_PER_PROCESS;
        tasks->spare_descriptors -= process->holds_descriptors ? DESCRIPTORS_PER_PROCESS : 0;
        process_rest(process);
    } else if (errno == ENOEXEC) {
        queue_note(tasks->queue, "foreign",
                   "%s (pid %d) has no stacks: it is a 32-bit or foreign program; profile a 64-bit build.",
                   process->name, process->pid);
    } else if (errno == EACCES || errno == EPERM) {
        /* A process that is exiting is refused too. */
        int error_number = errno;
        ProcStat stat;
        if (!proc_read_stat(process->pid, tid, &stat) || (stat.flags & PROC_EXITING))
            return;
        g_autofree char *reason = diagnose_access(process->pid, error_number);
        queue_note(tasks->queue, "access", "%s has no stacks: %s.", process->name, reason);
    }
}

LiveProcess *task_table_add_process(TaskTable *tasks, pid_t pid, uint64_t born_ns)
{
    ProcStat leader;
    pid_t tid = listing_living_thread(pid);
    if (!tid || !proc_read_stat(pid, pid, &leader) ||
        (tasks->own_session && leader.session == tasks->own_session))
        return NULL;
    LiveProcess *process = g_new(LiveProcess, 1);
    *process = (LiveProcess){
        .pid = pid,
        .parent_pid = leader.parent_pid,
        .group = leader.group,
        .start_ticks = leader.start_ticks,
        .is_kernel_thread = leader.flags & PROC_KERNEL_THREAD,
        .quota = quotas_find(tasks->quotas, pid),
        .awaits_exec = leader.flags & PROC_FORKED_WITHOUT_EXEC,
        .tasks_looked_ns = born_ns ?: clock_now_ns(),
        .threads = g_ptr_array_new_with_free_func(thread_free),
        .leader_has_exited = tid != pid,
    };
    copy_lasting_name(process->name, process, leader.name);
    if (!process->is_kernel_thread)
        open_memory(tasks, process, tid, born_ns != 0);
    process->title =
        process->is_kernel_thread ? g_strdup("") : command_line_title(guard_of(process), tid, process->name);
    process->user = process_user(tid);
    if (tasks->records_arguments && !process->is_kernel_thread)
        process->arguments = command_line_arguments(guard_of(process), tid);
    g_ptr_array_add(tasks->processes, process);
    g_hash_table_insert(tasks->by_pid, GINT_TO_POINTER(pid), process);
    announce_process(tasks, process, true);
    task_table_add_threads(tasks, process, born_ns);
    return process;
}

void task_table_remove_thread(TaskTable *tasks, LiveThread *thread)
{
    LiveProcess *process = thread->process;
    process->leader_has_exited |= thread->tid == process->pid;
    queue_thread_ended(tasks->queue, thread->tid);
    g_hash_table_remove(tasks->threads, GINT_TO_POINTER(thread->tid));
    g_ptr_array_remove_fast(process->threads, thread);
    process->looks_without_sleepers = 0;
}

void task_table_remove_process(TaskTable *tasks, LiveProcess *process)
{
    tasks->spare_descriptors += process->holds_descriptors ? DESCRIPTORS_PER_PROCESS : 0;
    queue_process_ended(tasks->queue, process->pid);
    g_hash_table_remove(tasks->by_pid, GINT_TO_POINTER(process->pid));
    g_ptr_array_remove_fast(tasks->processes, process);
}

void task_table_update_name(TaskTable *tasks, LiveThread *thread, const char *current)
{
    char name[PROC_NAME_SIZE];
    copy_lasting_name(name, thread->process, current);
    if (strcmp(thread->name, name) != 0) {
        g_strlcpy(thread->name, name, sizeof thread->name);
        announce_thread(tasks, thread, false);
    }
    /* The two names came from two reads of stat, and it may have renamed itself between them. */
    LiveProcess *process = thread->process;
    if (thread->tid == process->pid && strcmp(process->name, name) != 0) {
        g_strlcpy(process->name, name, sizeof process->name);
        announce_process(tasks, process, false);
    }
}

void task_table_update_script_name(TaskTable *tasks, LiveThread *thread, const char *current)
{
    if (strncmp(thread->script_name, current, sizeof thread->script_name - 1) == 0)
        return;
    g_strlcpy(thread->script_name, current, sizeof thread->script_name);
    announce_thread(tasks, thread, false);
}

/* A server drops its privileges some time after it starts. One that is exiting has no root, and so no user.
 */
static void review_user(TaskTable *tasks, LiveProcess *process, pid_t tid)
{
    g_autofree char *user = process_user(tid);
    if (*user == '\0' || strcmp(user, process->user) == 0)
        return;
    g_free(process->user);
    process->user = g_steal_pointer(&user);
    announce_process(tasks, process, false);
}

static void let_go_of_unmapped_code(LiveProcess *process)
{
    if (!address_space_take_unmapped(process->space))
        return;
    for (guint i = 0; i < process->threads->len; i++)
        recent_stacks_drop_unmapped(&((LiveThread *)process->threads->pdata[i])->recent);
}

/* A process that was found in the middle of its exec had none yet. */
static void review_arguments(TaskTable *tasks, LiveProcess *process, pid_t tid)
{
    if (!process->arguments || *process->arguments)
        return;
    g_free(process->arguments);
    process->arguments = command_line_arguments(guard_of(process), tid);
    if (*process->arguments)
        announce_process(tasks, process, false);
}

void task_table_note_new_code(TaskTable *tasks, LiveThread *thread)
{
    LiveProcess *process = thread->process;
    review_arguments(tasks, process, thread->tid);
    if (process->space && address_space_was_held_up(process->space))
        queue_note(tasks->queue, "held up",
                   "Some stacks of %s (pid %d) are cut short: it holds its mmap lock for long, or its files "
                   "are on a mount that is slow or dead.",
                   process->name, process->pid);
    if (!process->space || process->user_covers_ns == address_space_maps_read_ns(process->space))
        return;
    process->user_covers_ns = address_space_maps_read_ns(process->space);
    review_user(tasks, process, thread->tid);
    let_go_of_unmapped_code(process);
}

void task_table_review_process(TaskTable *tasks, LiveProcess *process)
{
    if (!process->has_run || process->is_kernel_thread || process->threads->len == 0)
        return;
    process->has_run = false;
    pid_t tid = ((LiveThread *)process->threads->pdata[0])->tid;
    if (!process->space)
        open_memory(tasks, process, tid, false);
    if (process->space) {
        address_space_review(process->space);
        let_go_of_unmapped_code(process);
        process_rest(process);
    }
    review_user(tasks, process, tid);
    g_autofree char *title = command_line_title(guard_of(process), tid, process->name);
    if (*title == '\0' || strcmp(title, process->title) == 0)
        return;
    g_free(process->title);
    process->title = g_steal_pointer(&title);
    announce_process(tasks, process, false);
}

ScriptThread task_table_script_thread(LiveThread *thread)
{
    const LiveProcess *process = thread->process;
    if (!thread->script_thread.tid && process->space && address_space_interpreter(process->space))
        thread->script_thread =
            (ScriptThread){.pid = pid_map_inner_id(process->pid), .tid = pid_map_inner_id(thread->tid)};
    return thread->script_thread;
}

bool process_has_called_exec(const LiveThread *thread, const ProcStat *stat)
{
    LiveProcess *process = thread->process;
    if (process->is_kernel_thread)
        return !(stat->flags & PROC_KERNEL_THREAD);
    /* After a vfork the old memory lives on in the parent, so it cannot tell. */
    if (process->awaits_exec && thread->tid == process->pid && !(stat->flags & PROC_FORKED_WITHOUT_EXEC))
        return true;
    if (stat->flags & PROC_EXITING)
        return false;
    if (process->space)
        return !address_space_is_current(process->space, process->leader_has_exited ? 0 : stat->stack_start);
    return thread->tid == process->pid && strcmp(stat->name, process->name) != 0;
}

void process_rest(LiveProcess *process)
{
    if (process->space && !process->holds_descriptors)
        address_space_release_descriptors(process->space);
}
