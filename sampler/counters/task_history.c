#include "sampler/counters/task_history.h"

#include "base/clock.h"
#include "runtime/runtime.h"
#include "unwind/target/replay.h"

#include <sys/auxv.h>
#include <unistd.h>

#define UNKNOWN_NAME "[unknown]"

typedef struct {
    uint32_t id;
    unsigned epoch; /* of the id */
    bool is_renamed;
    char name[PROC_NAME_SIZE];
} Identity;

typedef struct {
    Identity identity;
    pid_t pid;
    pid_t parent_pid;
    char *title; /* or NULL */
    AddressSpace *space;
    GHashTable *listed_in; /* NULL once another has its PID */
} Program;

struct Task {
    Identity identity;
    pid_t tid;
    Program *program;
};

struct TaskHistory {
    ModuleCache *modules;
    GHashTable *tasks;    /* by TID */
    GHashTable *programs; /* by PID, while some task holds them */
};

static void unlist_program(void *program)
{
    ((Program *)program)->listed_in = NULL;
}

static void clear_program(void *data)
{
    Program *program = data;
    if (program->listed_in)
        g_hash_table_remove(program->listed_in, GINT_TO_POINTER(program->pid));
    address_space_free(program->space);
    g_free(program->title);
}

static void clear_task(void *task)
{
    g_rc_box_release_full(((Task *)task)->program, clear_program);
}

void task_release(Task *task)
{
    g_rc_box_release_full(task, clear_task);
}

static void set_name(Identity *identity, const char *name)
{
    g_strlcpy(identity->name, name, sizeof identity->name);
    identity->is_renamed = true;
}

/* Takes the reference to the program. */
static Task *task_new(Program *program, pid_t tid, const char *name)
{
    Task *task = g_rc_box_new(Task);
    *task = (Task){.tid = tid, .program = program};
    set_name(&task->identity, name);
    return task;
}

static Program *program_new(pid_t pid, pid_t parent_pid, const char *name, AddressSpace *space)
{
    Program *program = g_rc_box_new(Program);
    *program = (Program){.pid = pid, .parent_pid = parent_pid, .space = space};
    set_name(&program->identity, name);
    return program;
}

Task *task_new_unknown(const Task *sibling)
{
    return task_new(sibling ? g_rc_box_acquire(sibling->program) : program_new(0, 0, UNKNOWN_NAME, NULL), 0,
                    UNKNOWN_NAME);
}

static Program *list_program(TaskHistory *history, Program *program)
{
    g_hash_table_insert(history->programs, GINT_TO_POINTER(program->pid), program);
    program->listed_in = history->programs;
    return program;
}

static Task *list_task(TaskHistory *history, Task *task)
{
    g_hash_table_insert(history->tasks, GINT_TO_POINTER(task->tid), task);
    return task;
}

TaskHistory *task_history_new(bool keeps_descriptors)
{
    TaskHistory *history = g_new(TaskHistory, 1);
    *history = (TaskHistory){
        .modules = module_cache_new(runtime_table),
        .tasks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)task_release),
        .programs = g_hash_table_new_full(NULL, NULL, NULL, unlist_program),
    };
    if (keeps_descriptors)
        module_cache_keep_descriptors(history->modules);
    /* The vDSO has no file, but ours serves for a process that is gone. */
    g_autoptr(AddressSpace) own = address_space_open(history->modules, getpid(), getpid());
    if (own)
        address_space_locate(own, getauxval(AT_SYSINFO_EHDR));
    return history;
}

void task_history_free(TaskHistory *history)
{
    g_hash_table_unref(history->tasks);
    g_hash_table_unref(history->programs);
    module_cache_free(history->modules);
    g_free(history);
}

void task_history_evict_modules(TaskHistory *history, Namer *namer)
{
    for (CodeModule *module; (module = module_cache_evict(history->modules, clock_now_ns()));)
        namer_free_module(namer, module);
}

/* Returns a reference. */
static Program *find_program(TaskHistory *history, pid_t pid, pid_t tid)
{
    Program *program = g_hash_table_lookup(history->programs, GINT_TO_POINTER(pid));
    if (program)
        return g_rc_box_acquire(program);
    ProcStat stat;
    if (!proc_read_stat(pid, pid, &stat))
        stat = (ProcStat){.name = UNKNOWN_NAME};
    return list_program(history, program_new(pid, stat.parent_pid, stat.name,
                                             address_space_replay_from_now(history->modules, pid, tid)));
}

static Task *find_task(TaskHistory *history, pid_t pid, pid_t tid)
{
    Task *task = g_hash_table_lookup(history->tasks, GINT_TO_POINTER(tid));
    if (task && task->program->pid == pid)
        return task;
    Program *program = find_program(history, pid, tid);
    ProcStat stat;
    return list_task(history, task_new(program, tid,
                                       proc_read_stat(pid, tid, &stat) ? stat.name : program->identity.name));
}

Task *task_history_task(TaskHistory *history, pid_t pid, pid_t tid)
{
    return g_rc_box_acquire(find_task(history, pid, tid));
}

AddressSpace *task_history_space(TaskHistory *history, pid_t pid, pid_t tid)
{
    return find_task(history, pid, tid)->program->space;
}

static void follow_birth(TaskHistory *history, const KernelRecord *record)
{
    const Task *parent = find_task(history, record->parent.pid, record->parent.tid);
    const char *name = parent->identity.name;
    Program *program =
        record->pid == record->parent.pid
            ? g_rc_box_acquire(parent->program)
            : list_program(history,
                           program_new(record->pid, record->parent.pid, name,
                                       address_space_replay_fork(parent->program->space, record->pid)));
    list_task(history, task_new(program, record->tid, name));
}

static void follow_exec(TaskHistory *history, const KernelRecord *record)
{
    pid_t parent_pid = find_task(history, record->pid, record->tid)->program->parent_pid;
    Program *program = program_new(record->pid, parent_pid, record->name,
                                   address_space_replay_exec(history->modules, record->pid));
    list_task(history, task_new(list_program(history, program), record->tid, record->name));
}

static void follow_name(TaskHistory *history, const KernelRecord *record)
{
    Task *task = find_task(history, record->pid, record->tid);
    set_name(&task->identity, record->name);
    if (record->tid == record->pid)
        set_name(&task->program->identity, record->name);
}

/* True to drop a task that has exited or changed its name, and so may have called exec. Any other keeps its
 * id, and its mappings are read again. */
static gboolean refresh_task(G_GNUC_UNUSED gpointer tid, gpointer data, gpointer seen)
{
    const Task *task = data;
    Program *program = task->program;
    ProcStat stat;
    if (!proc_read_stat(program->pid, task->tid, &stat) || !g_str_equal(stat.name, task->identity.name)) {
        if (task->tid == program->pid && program->listed_in)
            g_hash_table_remove(program->listed_in, GINT_TO_POINTER(program->pid));
        return TRUE;
    }
    if (g_hash_table_add(seen, program))
        address_space_replay_catch_up(program->space, task->tid);
    return FALSE;
}

static void follow_gap(TaskHistory *history)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_hash_table_foreach_remove(history->tasks, refresh_task, seen);
}

void task_history_follow(TaskHistory *history, const KernelRecord *record)
{
    switch (record->kind) {
    case KERNEL_RECORD_MAPPING:
        address_space_replay_mapping(task_history_space(history, record->pid, record->tid), &record->mapping);
        break;
    case KERNEL_RECORD_BIRTH:
        follow_birth(history, record);
        break;
    case KERNEL_RECORD_EXEC:
        follow_exec(history, record);
        break;
    case KERNEL_RECORD_NAME:
        follow_name(history, record);
        break;
    case KERNEL_RECORD_EXIT:
        g_hash_table_remove(history->tasks, GINT_TO_POINTER(record->tid));
        break;
    case KERNEL_RECORD_GAP:
        follow_gap(history);
        break;
    case KERNEL_RECORD_SAMPLE:
    case KERNEL_RECORD_READINGS:
        break;
    }
}

/* Whether it must be sent. Clears an id that is void. */
static bool renew(Identity *identity, unsigned epoch)
{
    bool is_due = identity->is_renamed || identity->epoch != epoch;
    identity->id = identity->epoch == epoch ? identity->id : 0;
    identity->epoch = epoch;
    identity->is_renamed = false;
    return is_due;
}

/* The kernel sends no record of a title, but the tick reads it. */
static void update_title(Program *program, const ThreadIds *thread_ids)
{
    const char *title = thread_ids_title(thread_ids, program->pid);
    if (!program->listed_in || !*title || g_strcmp0(title, program->title) == 0)
        return;
    g_free(program->title);
    program->title = g_strdup(title);
    program->identity.is_renamed = true;
}

ThreadId task_id(Task *task, ThreadIds *thread_ids, unsigned epoch)
{
    Program *program = task->program;
    Identity *process = &program->identity, *thread = &task->identity;
    update_title(program, thread_ids);
    if (renew(process, epoch))
        process->id = thread_ids_unsampled_process(
            thread_ids, (ProcessEvent){process->id, program->pid, program->parent_pid, process->name,
                                       .title = program->title});
    if (renew(thread, epoch))
        thread->id = thread_ids_unsampled_thread(
            thread_ids, (ThreadEvent){thread->id, process->id, task->tid, thread->name});
    return thread->id;
}
