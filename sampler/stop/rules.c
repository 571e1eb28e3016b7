#include "sampler/stop/rules.h"

#include "base/clock.h"
#include "base/kernel_abi.h"
#include "proc/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    ATOMIC_SIZE = PIPE_BUF, /* a transfer up to this size is whole or nothing */
    MAX_LESSONS = 64,
    LATELY_NS = 2 * NS_PER_S,
};

typedef enum {
    SURVIVES, /* the kernel resumes it with the time that was left */
    RESTARTS, /* it may return EINTR with nothing done, so it can start again */
    READS,    /* as RESTARTS; and from a device, or when told to wait for all, it may return short */
    WRITES,   /* as RESTARTS, and it may return short */
    FILLS,    /* as WRITES, whatever its first argument is */
} Effect;

typedef struct {
    long number;
    Effect effect;
    int size_argument;  /* counted from 1; 0 if the size is not in a register */
    int flags_argument; /* of the MSG_ flags, likewise */
    bool lacks_descriptor;
} CallRule;

/* A call that is not here is never restarted: connect and close, for two, have done part of their work. */
static const CallRule rules[] = {
    {.number = SYS_nanosleep, SURVIVES},
    {.number = SYS_clock_nanosleep, SURVIVES},
    {.number = SYS_restart_syscall, SURVIVES},
    {.number = SYS_futex, SURVIVES},
    {.number = SYS_ppoll, SURVIVES},
    {.number = SYS_pselect6, SURVIVES},
    {.number = SYS_wait4, SURVIVES},
    {.number = SYS_waitid, SURVIVES},
    {.number = SYS_flock, SURVIVES},
    {.number = SYS_rt_sigsuspend, SURVIVES},
#ifdef SYS_poll
    {.number = SYS_poll, SURVIVES},
    {.number = SYS_select, SURVIVES},
    {.number = SYS_pause, SURVIVES},
    {.number = SYS_epoll_wait, RESTARTS},
#endif
    {.number = SYS_epoll_pwait, RESTARTS},
    {.number = SYS_epoll_pwait2, RESTARTS},
    {.number = SYS_rt_sigtimedwait, RESTARTS, .lacks_descriptor = true},
    {.number = SYS_semop, RESTARTS, .lacks_descriptor = true},
    {.number = SYS_semtimedop, RESTARTS, .lacks_descriptor = true},
    {.number = SYS_io_getevents, RESTARTS, .lacks_descriptor = true},
    {.number = SYS_io_uring_enter, RESTARTS},
    {.number = SYS_accept, RESTARTS},
    {.number = SYS_accept4, RESTARTS},
    {.number = SYS_read, READS, .size_argument = 3},
    {.number = SYS_pread64, READS, .size_argument = 3},
    {.number = SYS_readv, READS},
    {.number = SYS_recvfrom, READS, .size_argument = 3, .flags_argument = 4},
    {.number = SYS_recvmsg, READS, .flags_argument = 3},
    {.number = SYS_recvmmsg, WRITES, .flags_argument = 4},
    {.number = SYS_write, WRITES, .size_argument = 3},
    {.number = SYS_writev, WRITES},
    {.number = SYS_sendto, WRITES, .size_argument = 3, .flags_argument = 4},
    {.number = SYS_sendmsg, WRITES, .flags_argument = 3},
    {.number = SYS_sendmmsg, WRITES, .flags_argument = 4},
    {.number = SYS_vmsplice, WRITES},
    {.number = SYS_sendfile, FILLS, .size_argument = 4},
    {.number = SYS_splice, FILLS, .size_argument = 5},
    {.number = SYS_copy_file_range, FILLS, .size_argument = 5},
    {.number = SYS_getrandom, FILLS, .size_argument = 2, .lacks_descriptor = true},
};

static const CallRule *find_rule(long number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].number == number)
            return &rules[i];
    return NULL;
}

bool stop_rules_can_restart(long syscall_number)
{
    return find_rule(syscall_number) != NULL;
}

bool stop_rules_survives(long syscall_number)
{
    const CallRule *rule = find_rule(syscall_number);
    return rule && rule->effect == SURVIVES;
}

bool stop_rules_takes_descriptor(long syscall_number)
{
    const CallRule *rule = find_rule(syscall_number);
    return rule && rule->effect != SURVIVES && !rule->lacks_descriptor;
}

bool stop_rules_resumes_as_other_call(const ProcSyscall *call)
{
    if (call->number == PROC_UNKNOWN_SYSCALL)
        return true;
#ifdef SYS_poll
    if (!call->running && call->number == SYS_poll)
        return true;
#endif
    bool is_timed_futex = call->number == SYS_futex && call->arguments[3] != 0;
    return !call->running &&
           (is_timed_futex || call->number == SYS_nanosleep || call->number == SYS_clock_nanosleep);
}

static uint64_t argument(const ProcSyscall *call, int position, uint64_t otherwise)
{
    return position ? call->arguments[position - 1] : otherwise;
}

static bool is_nonblocking(pid_t tid, int number)
{
    g_autofree char *info = descriptor_info(tid, number);
    uint64_t flags;
    return info && proc_parse_field(info, "flags:", 8, &flags) && (flags & O_NONBLOCK);
}

/* Whether a stop can make the call return early, when otherwise it would have moved everything. */
static bool can_be_cut(pid_t tid, const ProcSyscall *call)
{
    const CallRule *rule = find_rule(call->number);
    /* Once it has submitted something, it returns that count instead of EINTR. */
    if (call->number == SYS_io_uring_enter)
        return (uint32_t)call->arguments[1] > 0 && (uint32_t)call->arguments[2] > 0;
    if (!rule || rule->effect < READS)
        return false;
    uint64_t flags = argument(call, rule->flags_argument, 0);
    if (flags & (MSG_WAITALL | MSG_DONTWAIT))
        return !(flags & MSG_DONTWAIT);
    if (argument(call, rule->size_argument, UINT64_MAX) <= ATOMIC_SIZE)
        return false;
    if (rule->effect == FILLS)
        return true;

    int number = (int)call->arguments[0];
    g_auto(Descriptor) descriptor = descriptor_identify(tid, number);
    if (descriptor.type == DESCRIPTOR_CLOSED || descriptor.type == DESCRIPTOR_FILE)
        return false;
    return rule->effect == READS ? descriptor.type == DESCRIPTOR_DEVICE : !is_nonblocking(tid, number);
}

static bool was_lately(uint64_t then_ns, uint64_t now_ns)
{
    return then_ns > 0 && now_ns < then_ns + LATELY_NS;
}

bool stop_rules_was_refused(const StopHistory *history, uint64_t now_ns)
{
    return was_lately(history->refused_ns, now_ns);
}

static bool has_known_call(const Observation *wait)
{
    return wait->has_call && wait->call.number != PROC_UNKNOWN_SYSCALL;
}

static bool sleeps_in(const Observation *wait, const char *const *parts)
{
    for (; wait->wchan && *parts; parts++)
        if (strstr(wait->wchan, *parts))
            return true;
    return false;
}

/* Kernel functions in which only calls sleep that survive a stop. */
static bool wchan_survives(const Observation *wait)
{
    static const char *const parts[] = {"nanosleep", "futex_",      "poll_schedule_timeout", "do_select",
                                        "do_poll",   "do_sys_poll", "locks_lock_inode_wait", "sigsuspend",
                                        "sys_pause", NULL};
    static const char *const names[] = {"do_wait", "pipe_read", "anon_pipe_read", NULL};
    return sleeps_in(wait, parts) || (wait->wchan && g_strv_contains(names, wait->wchan));
}

/* And those in which a transfer may be half done. Whether a receive has MSG_WAITALL does not show. */
static bool wchan_is_fragile(const Observation *wait)
{
    static const char *const parts[] = {"pipe_write",
                                        "pipe_wait",
                                        "sk_stream_wait_memory",
                                        "sock_alloc_send",
                                        "wait_for_wmem",
                                        "unix_stream_data_wait",
                                        "unix_stream_read",
                                        "sk_wait_data",
                                        "wait_woken",
                                        NULL};
    return sleeps_in(wait, parts);
}

void stop_rules_note_wait(StopHistory *history, const Observation *wait)
{
    bool is_known = has_known_call(wait);
    if (is_known ? wait->call.number == SYS_connect
                 : sleeps_in(wait, (const char *const[]){"connect", "wait_for_peer", NULL}))
        history->connect_ns = wait->sample.time_ns;
    history->serves_sockets |=
        sleeps_in(wait, (const char *const[]){"accept", "ep_poll", "epoll", NULL}) ||
        (is_known && (wait->cause.kind == WAIT_NETWORK || (wait->cause.flags & WAIT_LISTENING)));
    history->is_fragile |= !is_known && wchan_is_fragile(wait);
    if (!history->is_fragile && wait->has_call)
        history->is_fragile = can_be_cut(wait->tid, &wait->call);
}

bool stop_rules_allow_running(StopHistory *history, TransferSize size, StopMode mode, uint64_t now_ns)
{
    if (size == TRANSFERS_LARGE)
        history->bulk_ns = now_ns;
    return !history->is_fragile && !was_lately(history->connect_ns, now_ns) &&
           !was_lately(history->bulk_ns, now_ns) &&
           (size == TRANSFERS_SMALL || history->serves_sockets || mode == STOP_ALWAYS);
}

static bool survives(const Observation *wait, const CallRule *rule)
{
    return rule->effect == SURVIVES || (rule->number == SYS_read && wait->cause.kind == WAIT_PIPE);
}

/* A repaired call begins its timeout anew, so one that is stopped on every tick would never time out. */
static bool can_be_repaired(const StopHistory *history, const Observation *wait)
{
    return !(wait->cause.flags & (WAIT_TIMED | WAIT_WRITING)) && wait->cause.kind != WAIT_TERMINAL &&
           wait->call.sp != history->fragile_sp && !can_be_cut(wait->tid, &wait->call);
}

bool stop_rules_allow_sleeping(const StopHistory *history, const Observation *wait, StopMode mode)
{
    /* A fragile thread could wake and begin its next transfer just as the stop arrives. */
    if (mode == STOP_NEVER || wait->state != 'S' || wait->cause_is_late || history->is_fragile)
        return false;
    if (!wait->has_call)
        return wchan_survives(wait) && !was_lately(history->connect_ns, wait->sample.time_ns);
    const CallRule *rule = find_rule(wait->call.number);
    if (!rule)
        return false;
    if (mode == STOP_ALWAYS)
        return survives(wait, rule) || can_be_repaired(history, wait);
    return survives(wait, rule) && wait->call.sp != history->taught_sp && history->lessons < MAX_LESSONS;
}

/* Whether the call moved something, but less than it was asked to. With no size to compare, assume so. */
static bool is_short(const TraceeState *state)
{
    const CallRule *rule = find_rule(state->call.number);
    return state->result > 0 &&
           (uint64_t)state->result < argument(&state->call, rule->size_argument, UINT64_MAX);
}

bool stop_rules_note_stop(StopHistory *history, const Stop *stop, uint64_t now_ns)
{
    /* Another wallprof holds a thread for only a moment. */
    bool is_busy = stop->outcome == STOP_REFUSED && stop->error_number == EBUSY;
    if (stop->outcome == STOP_REFUSED && (!is_busy || history->was_busy))
        history->refused_ns = now_ns;
    history->was_busy = is_busy;
    if (stop->outcome != STOP_TAKEN)
        return false;
    const TraceeState *state = &stop->state;
    bool was_asleep = !stop->expected.running;
    if (was_asleep && stop->expected.number != PROC_UNKNOWN_SYSCALL) {
        history->taught_sp = state->call.sp;
        history->lessons++;
    }
    if (state->call.number == PROC_NO_SYSCALL)
        return false;
    if (state->call.number != SYS_restart_syscall)
        history->last_call = state->call;
    if (can_be_cut(stop->tid, &state->call)) {
        history->is_fragile = true;
        if (is_short(state))
            return true;
    }
    if (state->result != -EINTR && !stop->restarted)
        return false;
    if (was_asleep)
        history->fragile_sp = state->call.sp;
    history->is_fragile |= !stop->restarted;
    return was_asleep || !stop->restarted;
}
