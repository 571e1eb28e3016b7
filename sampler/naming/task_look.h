/* One look at a process's suspended tasks, as the tick leaves it: still to be named. */
#pragma once

#include "sampler/cause/net/task_sockets.h"
#include "unwind/walk/script_stack.h"

/* The tasks with one stack, creator and reason. */
typedef struct {
    CallStack *stack;    /* it has no frames if there is a script */
    ScriptStack *script; /* NULL if there is none */
    CallStack *creator;  /* likewise */
    char *reason;        /* likewise */
    uint32_t flags;      /* as in TasksEvent */
    uint64_t seen;
    GArray
        *waiters; /* of TaskWaiters. Of many descriptors only some are asked, so these may add up to less. */
} TaskPlace;

typedef struct {
    pid_t pid;
    pid_t tid; /* of one of its living threads */
    const char *language;
    double weight; /* how many tasks each that was seen stands for */
    uint64_t time_ns;
    uint64_t length_ns;
    GPtrArray *places;
} TaskLook;

TaskLook *task_look_new(void);
void task_look_free(TaskLook *look); /* takes NULL */

/* The look owns it. */
TaskPlace *task_look_add_place(TaskLook *look);

/* Roughly how much memory it keeps in use. */
size_t task_look_size(const TaskLook *look);
