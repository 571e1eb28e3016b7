#include "proc/parsers.h"

#include "base/clock.h"
#include "base/fd.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool next_number(const char **text, int base, uint64_t *value)
{
    char *end;
    *value = strtoull(*text, &end, base);
    bool found = end != *text;
    *text = end;
    return found;
}

static bool next_numbers(const char **text, int base, uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!next_number(text, base, &values[i]))
            return false;
    return true;
}

bool proc_parse_stat(const char *text, ProcStat *stat)
{
    /* The name may hold any character, parentheses too, so it ends at the last one. */
    const char *name = strchr(text, '(');
    const char *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || name_end[1] != ' ' || !name_end[2])
        return false;

    /* Numbered as in proc(5). */
    enum {
        PARENT = 4,
        GROUP = 5,
        SESSION = 6,
        FLAGS = 9,
        MINOR_FAULTS = 10,
        USER = 14,
        SYSTEM = 15,
        THREADS = 20,
        START = 22,
        STACK = 28,
        PROCESSOR = 39
    };
    uint64_t field[PROCESSOR + 1] = {0};
    const char *numbers = name_end + 3;
    if (!next_numbers(&numbers, 10, &field[PARENT], START - PARENT + 1))
        return false;
    next_numbers(&numbers, 10, &field[START + 1], PROCESSOR - START);

    *stat = (ProcStat){
        .state = name_end[2],
        .parent_pid = (pid_t)field[PARENT],
        .group = (pid_t)field[GROUP],
        .session = (pid_t)field[SESSION],
        .flags = (unsigned)field[FLAGS],
        .minor_faults = field[MINOR_FAULTS],
        .user_ticks = field[USER],
        .system_ticks = field[SYSTEM],
        .thread_count = (unsigned)field[THREADS],
        .start_ticks = field[START],
        .stack_start = field[STACK],
        .cpu = (unsigned)field[PROCESSOR],
    };
    memcpy(stat->name, name + 1, MIN((size_t)(name_end - name - 1), sizeof stat->name - 1));
    return true;
}

bool proc_parse_schedstat(const char *text, ProcSchedstat *schedstat)
{
    return next_number(&text, 10, &schedstat->running_ns) &&
           next_number(&text, 10, &schedstat->runnable_ns) && next_number(&text, 10, &schedstat->runs);
}

bool proc_parse_syscall(const char *text, ProcSyscall *call)
{
    *call = (ProcSyscall){.running = g_str_has_prefix(text, "running"), .number = PROC_NO_SYSCALL};
    if (call->running)
        return true;

    uint64_t number;
    if (!next_number(&text, 10, &number))
        return false;
    if ((long)number >= 0) {
        call->number = (long)number;
        if (!next_numbers(&text, 16, call->arguments, G_N_ELEMENTS(call->arguments)))
            return false;
    }
    return next_number(&text, 16, &call->sp) && next_number(&text, 16, &call->pc);
}

bool proc_parse_field(const char *text, const char *key, int base, uint64_t *value)
{
    size_t key_length = strlen(key);
    for (const char *found = strstr(text, key); found; found = strstr(found + 1, key)) {
        const char *number = found + key_length;
        if ((found == text || found[-1] == '\n') && (*number == ' ' || *number == '\t'))
            return next_number(&number, base, value);
    }
    return false;
}

uint64_t proc_ticks_ns(uint64_t ticks)
{
    return ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool proc_read_stat(pid_t pid, pid_t tid, ProcStat *stat)
{
    g_auto(Fd) fd = fd_open("/proc/%d/task/%d/stat", pid, tid);
    char text[1024];
    return fd >= 0 && fd_read_text(fd, text, sizeof text) > 0 && proc_parse_stat(text, stat);
}
