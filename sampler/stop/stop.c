#include "sampler/stop/stop.h"

#include "base/clock.h"
#include "base/fd.h"
#include "proc/process.h"
#include "sampler/stop/rules.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_COPY_SIZE = 16 * 1024,
    MAX_COPY_SIZE = 256 * 1024, /* bounds the stop; the walk reads the rest from the running thread */
    MAX_STACK_SIZE = 8 * 1024 * 1024,
};

void stop_free(Stop *stop)
{
    g_free((void *)stop->stack.bytes);
    g_free(stop);
}

static bool is_where_expected(const Stop *stop)
{
    ProcStat stat;
    if (!proc_read_stat(stop->pid, stop->tid, &stat) || stat.state != (stop->expected.running ? 'R' : 'S'))
        return false;
    return stop->expected.running || process_runs(stop->tid) == stop->runs;
}

static bool needs_restart(const TraceeState *state, bool filtered)
{
    if (state->result == -ERESTART_RESTARTBLOCK)
        return filtered && state->call.number != SYS_restart_syscall;
    return state->result == -EINTR && stop_rules_can_restart(state->call.number);
}

static void copy_stack(Stop *stop, Fd memory, uint8_t *bytes)
{
    uint64_t sp = registers_sp(&stop->state.registers);
    bool on_known_stack = sp < stop->stack_end && stop->stack_end - sp < MAX_STACK_SIZE;
    size_t size = on_known_stack ? MIN(stop->stack_end - sp, MAX_COPY_SIZE) : FIRST_COPY_SIZE;
    ssize_t copied = pread(memory, bytes, size, (off_t)sp);
    stop->stack.start = sp;
    stop->stack.size = (size_t)MAX(copied, 0);
}

/* Opening the memory has passed the same checks as PTRACE_SEIZE. So unless a seccomp filter of ours refuses
 * every request, EPERM comes from another tracer, which may have let go by now. */
static int explain_refusal(int error_number, Fd memory)
{
    bool is_traced =
        error_number == EPERM && memory >= 0 && ptrace(PTRACE_SEIZE, 0, NULL, NULL) != 0 && errno == ESRCH;
    return is_traced ? EBUSY : error_number;
}

static StopOutcome take_snapshot(Stop *stop, Fd memory, uint8_t *bytes)
{
    /* A seccomp filter may punish restart_syscall, which the program itself never calls. */
    bool filtered = process_status_field(stop->tid, "Seccomp:") != 0;
    if ((filtered && stop_rules_resumes_as_other_call(&stop->expected)) || !is_where_expected(stop))
        return STOP_SPARED;
    if (ptrace(PTRACE_SEIZE, stop->tid, NULL, NULL) != 0) {
        stop->error_number = explain_refusal(errno, memory);
        return STOP_REFUSED;
    }
    g_auto(Stopped) stopped = stopped_by_interrupt(stop->tid, &stop->cancelled);
    uint64_t stopped_ns = clock_now_ns();
    if (!stopped.tid || !tracee_read(stopped.tid, memory, &stop->expected, &stop->state))
        return STOP_LOST;
    if (needs_restart(&stop->state, filtered))
        stop->restarted = tracee_restart_call(&stopped, &stop->state);
    copy_stack(stop, memory, bytes);
    stop->held_ns = clock_now_ns() - stopped_ns;
    return stopped_resume(&stopped) ? STOP_TAKEN : STOP_LOST;
}

void stop_perform(Stop *stop)
{
    g_auto(Fd) memory = process_open(stop->pid, "task/%d/mem", stop->tid);
    uint8_t *bytes = g_malloc(MAX_COPY_SIZE);
    stop->outcome = take_snapshot(stop, memory, bytes);
    stop->stack.bytes = g_realloc(bytes, stop->stack.size);
}
