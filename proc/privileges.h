/* The facts from which the kernel decides what wallprof may do to a process. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    SETTING_ABSENT = INT_MIN
};

/* Ours, and the system's settings. */
typedef struct {
    uid_t uid;
    bool can_ptrace; /* CAP_SYS_PTRACE */
    bool can_perf;   /* CAP_PERFMON or CAP_SYS_ADMIN, outside any user namespace */
    bool can_admin;  /* CAP_SYS_ADMIN, likewise */
    bool in_user_namespace;
    bool under_seccomp;
    int yama_scope;    /* or SETTING_ABSENT */
    int perf_paranoid; /* or SETTING_ABSENT */
} Privileges;

typedef enum {
    PRESENCE_VISIBLE,
    PRESENCE_HIDDEN, /* it exists, but not in our /proc */
    PRESENCE_ZOMBIE,
    PRESENCE_GONE,
} Visibility;

/* A target's. Unless it is visible, only `pid` and `presence` are known. */
typedef struct {
    pid_t pid;
    Visibility presence;
    uid_t uid;
    bool kernel_thread;
    bool other_ids;         /* its real, effective or saved user or group is not ours */
    bool more_capabilities; /* than we have */
    bool undumpable;
    pid_t tracer_pid;
} Protections;

Privileges privileges_of_self(void);
Protections protections_of(pid_t pid);

/* The number in /proc/sys/kernel/NAME, or SETTING_ABSENT. */
int kernel_setting(const char *name);
