/* The processes and threads being profiled. It tells the queue who they are. */
#pragma once

#include "proc/thread_files.h"
#include "sampler/naming/queue.h"
#include "sampler/perf/shot.h"
#include "sampler/perf/wait_timer.h"
#include "sampler/stop/rules.h"
#include "sampler/tasks/quota.h"
#include "sampler/tasks/recent_stacks.h"
#include "sampler/tasks/time_account.h"
#include "sampler/tasks/withheld_call.h"

enum {
    SCRIPT_NAME_SIZE = 64
};

typedef struct Capture Capture;

/* One program in one process: an exec replaces it. */
typedef struct {
    pid_t pid;
    pid_t parent_pid;
    pid_t group;
    uint64_t start_ticks;
    char name[PROC_NAME_SIZE];
    char *title;
    char *arguments;         /* NULL unless they are recorded */
    char *user;              /* as in ProcessEvent */
    uint64_t user_covers_ns; /* the read of its maps after which that was last checked */
    bool is_kernel_thread;
    bool is_among_many;           /* so many others are profiled that even one sleeper counts as a crowd */
    clockid_t cpu_clock;          /* 0 until it is needed */
    uint64_t looks;               /* ticks on which all of it was visited */
    uint64_t quiet_looks;         /* since one of its long sleepers last ran */
    guint looks_without_sleepers; /* that are to come, and visit only the first `awake_count` threads */
    guint awake_count;
    uint64_t next_look_ns;    /* ticks pass it over until then */
    bool has_run;             /* since it was last reviewed */
    bool awaits_exec;         /* it has forked and not called exec yet */
    AddressSpace *space;      /* NULL if its memory cannot be read */
    bool has_scripts;         /* its interpreter has given frames */
    bool has_tasks;           /* its runtime has listed some; the next two are for suspended/ too */
    uint64_t tasks_looked_ns; /* or since when it is profiled */
    GHashTable *known_tasks;
    bool holds_descriptors;
    GPtrArray *threads;
    bool leader_has_exited;
    bool has_left;            /* the cgroups that are profiled, so the next tick ends it */
    bool is_known_current;    /* on this tick, it has been found not to have called exec */
    uint64_t departed_cpu_ns; /* the part of its CPU clock that no living thread accounts for */
    Quota *quota;             /* NULL if it had none at `quota_read_ns` */
    uint64_t quota_read_ns;
} LiveProcess;

/* For tick/wait_timing.h. */
typedef struct {
    WaitTimer *timer;
    guint place;       /* a hash of the stack of its last wait */
    uint64_t place_ns; /* when it was first seen there */
    uint64_t looks;    /* that have seen it wait since */
    uint64_t sleeps;   /* since then */
    uint64_t rests_until_ns;
} WaitTiming;

typedef struct {
    LiveProcess *process;
    pid_t tid;
    uint64_t start_ticks;
    uint64_t born_ns; /* 0 if it was there at the start */
    char name[PROC_NAME_SIZE];
    unsigned cpu; /* when its stat was last read */
    ThreadFiles files;
    TimeAccount account;
    Switches switches;     /* at its last running sample */
    Observation *wait;     /* its last sample, if that was blocked */
    Capture *capture;      /* samples that still wait for their stack */
    PerfShot *spare_shot;  /* kept open for its next sample */
    bool wait_can_change;  /* while it sleeps; here, to spare each sleeper a cache miss on each tick */
    bool wait_lacked_maps; /* so that its stack is short, and it is owed a second look */
    bool stat_is_stale;    /* it ran after stat was read, and may have called exec or changed its name */
    uint64_t runs_before_wait;
    uint64_t stack_end;  /* where its last complete walk ended, or 0 */
    uint64_t vforked_ns; /* when it was last seen to wait for such a child, or 0 */
    RecentStacks recent;
    WaitTiming timing;
    char script_name[SCRIPT_NAME_SIZE]; /* its name in an interpreter; empty if it has none */
    uint64_t script_name_read_ns;
    ScriptThread script_thread; /* zeros until it is needed */
    ScriptStack *script_before; /* see scripts.h */
    WithheldCall *withheld;     /* NULL unless its /proc/PID/syscall must not be read */
    Stop *stop;                 /* under way */
    StopHistory stop_history;
} LiveThread;

typedef struct {
    GPtrArray *processes;
    GHashTable *threads; /* by TID */
    GHashTable *by_pid;  /* the processes again */
    bool is_whole_system;
    pid_t own_session; /* of our helpers, which are never added; or 0 */
    bool records_arguments;
    long spare_descriptors;
    Quotas *quotas;
    ModuleCache *modules;
    Queue *queue;
} TaskTable;

TaskTable *task_table_new(ModuleCache *modules, Queue *queue, long spare_descriptors);
void task_table_free(TaskTable *tasks);

LiveProcess *task_table_process(const TaskTable *tasks, pid_t pid);
LiveThread *task_table_thread(const TaskTable *tasks, pid_t tid);

/* Adds a process with all its threads. NULL if it has none that lives, or is our helper. `born_ns` is as in
 * time_account.h, or 0. */
LiveProcess *task_table_add_process(TaskTable *tasks, pid_t pid, uint64_t born_ns);

/* Both skip what is already there. */
void task_table_add_thread(TaskTable *tasks, LiveProcess *process, pid_t tid, uint64_t born_ns);
void task_table_add_threads(TaskTable *tasks, LiveProcess *process, uint64_t born_ns);

/* The thread must have no capture. Each moves the last element of its array into the gap. */
void task_table_remove_thread(TaskTable *tasks, LiveThread *thread);
void task_table_remove_process(TaskTable *tasks, LiveProcess *process);

void task_table_update_name(TaskTable *tasks, LiveThread *thread, const char *current);
void task_table_update_script_name(TaskTable *tasks, LiveThread *thread, const char *current);

/* Code that a process has loaded since it dropped its privileges must not be recorded under its former user.
 */
void task_table_note_new_code(TaskTable *tasks, LiveThread *thread);

/* Reads the title of a process that has run, and tries again to open its memory if that failed. */
void task_table_review_process(TaskTable *tasks, LiveProcess *process);

/* The thread as its interpreter knows it; zeros if none has been found. */
ScriptThread task_table_script_thread(LiveThread *thread);

/* Whether the program that `thread` belongs to has been replaced. `stat` is the thread's, just read. */
bool process_has_called_exec(const LiveThread *thread, const ProcStat *stat);

/* Closes the process's descriptors if they are scarce. Call it when done with the process for now. */
void process_rest(LiveProcess *process);
