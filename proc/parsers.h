/* Parsers for a thread's small /proc files. They trust nothing, and touch nothing but the text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    PROC_NAME_SIZE = 64
};

typedef struct {
    char name[PROC_NAME_SIZE];
    char state;
    pid_t parent_pid;
    pid_t group;
    pid_t session;
    unsigned flags; /* the kernel's PF_ bits */
    uint64_t minor_faults;
    uint64_t user_ticks;
    uint64_t system_ticks;
    unsigned thread_count;
    uint64_t start_ticks; /* with the TID, it identifies a thread */
    uint64_t stack_start; /* of the program; 0 if this user may not see it */
    unsigned cpu;         /* that it runs on, or last ran on */
} ProcStat;

enum {
    PROC_EXITING = 0x4,
    PROC_FORKED_WITHOUT_EXEC = 0x40,
    PROC_KERNEL_THREAD = 0x200000,
};

typedef struct {
    uint64_t running_ns;
    uint64_t runnable_ns;
    uint64_t runs; /* times that it was given a CPU */
} ProcSchedstat;

enum {
    PROC_NO_SYSCALL = -1,
    PROC_UNKNOWN_SYSCALL = -2, /* not from /proc: it is in a call, whose number was not seen */
};

typedef struct {
    bool running; /* or runnable; then nothing else is known */
    long number;  /* PROC_NO_SYSCALL in a page fault, or when stopped in user code */
    uint64_t arguments[6];
    uint64_t sp;
    uint64_t pc;
} ProcSyscall;

bool proc_parse_stat(const char *text, ProcStat *stat);
bool proc_parse_schedstat(const char *text, ProcSchedstat *schedstat);
bool proc_parse_syscall(const char *text, ProcSyscall *call);

/* The number on the line "KEY: NUMBER" or "KEY NUMBER", as in status, fdinfo and cpu.stat. `key` includes any
 * colon. */
bool proc_parse_field(const char *text, const char *key, int base, uint64_t *value);

/* For the times in a ProcStat. */
uint64_t proc_ticks_ns(uint64_t ticks);

/* Reads and parses /proc/PID/task/TID/stat. */
bool proc_read_stat(pid_t pid, pid_t tid, ProcStat *stat);

static inline bool proc_has_exited(const ProcStat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}
