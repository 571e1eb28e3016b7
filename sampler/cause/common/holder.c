#include "sampler/cause/common/holder.h"

#include "kernel-syms/syscalls.h"
#include "proc/command_line.h"
#include "proc/freeze_bug.h"
#include "proc/process.h"
#include "sampler/cause/common/name_list.h"
#include "sampler/cause/common/text_cache.h"

#include <string.h>

enum {
    MOST_THREADS = 256
};

/* A process is in the first of these states that any of its threads is in. */
static const struct {
    const char *letters;
    const char *text;
    bool names_calls;
} states_by_rank[] = {
    {"R", "running", false},  {"D", "blocked", true},   {"Tt", "stopped", false},
    {"SI", "sleeping", true}, {"ZX", "exiting", false},
};

static size_t rank_of(pid_t tid)
{
    ProcStat stat;
    size_t rank = proc_read_stat(tid, tid, &stat) ? 0 : G_N_ELEMENTS(states_by_rank);
    while (rank < G_N_ELEMENTS(states_by_rank) && !strchr(states_by_rank[rank].letters, stat.state))
        rank++;
    return rank;
}

static void add_call(NameList *calls, pid_t tid)
{
    char text[256];
    ProcSyscall call;
    if (freeze_bug_risk(tid) == FREEZE_IMPOSSIBLE && process_read(tid, "syscall", text, sizeof text) > 0 &&
        proc_parse_syscall(text, &call))
        name_list_add(calls, 0, syscall_name(call.number));
}

static char *state_of_threads(const pid_t *tids, size_t count)
{
    size_t best = G_N_ELEMENTS(states_by_rank);
    g_autoptr(NameList) calls = name_list_new();
    for (size_t i = 0; i < count && best > 0; i++) {
        size_t rank = rank_of(tids[i]);
        if (rank < best)
            g_array_set_size(calls, 0);
        best = MIN(best, rank);
        if (rank == best && rank < G_N_ELEMENTS(states_by_rank) && states_by_rank[rank].names_calls)
            add_call(calls, tids[i]);
    }
    if (best == G_N_ELEMENTS(states_by_rank))
        return NULL;
    g_autofree char *names = name_list_text(calls);
    return g_strjoin(" in ", states_by_rank[best].text, names, NULL);
}

static char *state_of_process(Opening process)
{
    pid_t tids[MOST_THREADS];
    size_t count = 0;
    g_autoptr(DIR) threads = process_open_folder(process.pid, "task");
    for (pid_t tid; (tid = process_next_number(threads)) >= 0; tids[count++] = tid)
        if (count == MOST_THREADS)
            return NULL;
    return state_of_threads(tids, count);
}

void holder_describe(Cause *cause, const Cache *states)
{
    ProcStat stat;
    if (!proc_read_stat(cause->holder_pid, cause->holder_pid, &stat))
        return;
    cause->holder_name = g_strdup(stat.name);
    cause->holder_title = command_line_title(NULL, cause->holder_pid, stat.name);
    if (stat.thread_count == 1 || !(cause->flags & WAIT_HOLDER_IS_PROCESS))
        cause->holder_state = state_of_threads(&cause->holder_tid, 1);
    else if (states)
        cause->holder_state = text_cache_get(*states, (Opening){.pid = cause->holder_pid}, state_of_process);
}
