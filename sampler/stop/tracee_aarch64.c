/* Here the kernel winds a system call up before the thread stops. It forgets the call's number. If the call
 * is to go on, pc is already back on the svc; otherwise the result has replaced the first argument. */
#include "sampler/stop/tracee.h"

#include "base/kernel_abi.h"
#include "proc/descriptor.h"
#include "proc/process.h"
#include "sampler/stop/rules.h"
#include "unwind/cpu/encoding_aarch64.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

typedef struct user_regs_struct UserRegisters;

enum {
    LEAST_SIGNAL_FRAME_SIZE = 5120,
    MAX_SIGNALS_PASSED = 16,
};

static bool transfer(enum __ptrace_request request, pid_t tid, long set, void *bytes, size_t size)
{
    struct iovec vector = {.iov_base = bytes, .iov_len = size};
    return ptrace(request, tid, set, &vector) == 0 && vector.iov_len == size;
}

static bool get_registers(pid_t tid, UserRegisters *user)
{
    return transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, user, sizeof *user);
}

static bool set_registers(pid_t tid, UserRegisters user)
{
    return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &user, sizeof user);
}

static bool is_svc(Fd memory, uint64_t address)
{
    uint32_t word;
    return pread(memory, &word, sizeof word, (off_t)address) == sizeof word && has_form(word, SVC);
}

/* The kernel keeps the first argument of the latest call, but tells it only at a stop whose siginfo is that
 * of a system call. So the stop bears that label for one request. */
static bool read_first_argument(pid_t tid, uint64_t *argument)
{
    siginfo_t real;
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real) != 0)
        return false;
    siginfo_t label = real;
    label.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
    struct __ptrace_syscall_info info = {0};
    if (ptrace(PTRACE_SETSIGINFO, tid, NULL, &label) != 0)
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);
    *argument = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* A thread that is just back from a signal handler has the registers of the call that the signal interrupted,
 * but the "first argument" is whatever the handler left in x0. False if that, or the call, gives it away. */
static bool stop_could_interrupt(pid_t tid, const ProcSyscall *call)
{
    if (stop_rules_survives(call->number))
        return false;
    if (!stop_rules_takes_descriptor(call->number))
        return true;
    g_auto(Descriptor) descriptor = descriptor_identify(tid, (int)call->arguments[0]);
    if (call->number == SYS_epoll_pwait || call->number == SYS_epoll_pwait2)
        return g_strcmp0(descriptor.link, "anon_inode:[eventpoll]") == 0;
    return descriptor.type != DESCRIPTOR_CLOSED && descriptor.type != DESCRIPTOR_PIPE;
}

/* Whether a signal frame with these very registers lies below sp. It may be an old one. */
static bool has_left_signal_frame(Fd memory, const UserRegisters *user)
{
    size_t size = MAX(getauxval(AT_MINSIGSTKSZ), LEAST_SIGNAL_FRAME_SIZE);
    size_t record_size = 2 * sizeof *user->regs;
    g_autofree uint8_t *below = g_malloc(size);
    return pread(memory, below, size, (off_t)(user->sp - size)) == (ssize_t)size &&
           memcmp(below + size - record_size, &user->regs[X29], record_size) == 0 &&
           memmem(below, size, user, offsetof(UserRegisters, pstate));
}

static bool is_same_call(const ProcSyscall *call, const ProcSyscall *seen)
{
    return !seen->running && call->sp == seen->sp && call->pc == seen->pc &&
           memcmp(call->arguments, seen->arguments, sizeof call->arguments) == 0;
}

static void read_finished_call(pid_t tid, Fd memory, const ProcSyscall *expected, const UserRegisters *user,
                               TraceeState *state)
{
    ProcSyscall *call = &state->call;
    state->is_doubtful = !read_first_argument(tid, &call->arguments[0]);
    if (state->is_doubtful || state->result != -EINTR || is_same_call(call, expected))
        return;
    if (stop_could_interrupt(tid, call))
        state->is_doubtful = has_left_signal_frame(memory, user);
    else
        call->number = PROC_NO_SYSCALL;
}

bool tracee_read(pid_t tid, Fd memory, const ProcSyscall *expected, TraceeState *state)
{
    UserRegisters user;
    if (!get_registers(tid, &user) || !registers_from_ptrace(&state->registers, &user, sizeof user))
        return false;
    ProcSyscall *call = &state->call;
    *call = (ProcSyscall){.number = (int)user.regs[X8], .sp = user.sp, .pc = user.pc};
    memcpy(call->arguments, user.regs, sizeof call->arguments);
    state->result = (int64_t)user.regs[X0];

    if (is_svc(memory, user.pc)) {
        state->registers.value[PC] = call->pc += INSTRUCTION_SIZE; /* as /proc shows it */
        state->result = stop_rules_resumes_as_other_call(call) ? -ERESTART_RESTARTBLOCK : -ERESTARTNOHAND;
    } else if (is_svc(memory, user.pc - INSTRUCTION_SIZE)) {
        read_finished_call(tid, memory, expected, &user, state);
    } else {
        call->number = PROC_NO_SYSCALL;
    }
    return true;
}

static bool has_handler(pid_t tid, int signal)
{
    g_autofree char *status = process_read_all(tid, "status");
    uint64_t caught;
    return status && proc_parse_field(status, "SigCgt:", 16, &caught) && (caught >> (signal - 1) & 1);
}

/* For a thread whose pc is on the svc. It ends up in the call, unless a handler or job control comes first.
 */
static void enter_call(Stopped *stopped)
{
    for (unsigned i = 0; i < MAX_SIGNALS_PASSED; i++)
        if (stopped->reason == STOPPED_AT_SYSCALL || stopped->reason == STOPPED_BY_JOB_CONTROL ||
            (stopped->signal && has_handler(stopped->tid, stopped->signal)) || !stopped_advance(stopped))
            return;
}

/* Letting go of the thread would interrupt the call again. So it is interrupted here and stopped on its way
 * out, where the kernel has yet to look at the result. */
static bool restart_from_within(Stopped *stopped, int number)
{
    UserRegisters user;
    /* The kernel may have made it restart_syscall. */
    if (!transfer(PTRACE_SETREGSET, stopped->tid, NT_ARM_SYSTEM_CALL, &number, sizeof number) ||
        ptrace(PTRACE_INTERRUPT, stopped->tid, NULL, NULL) != 0 || !stopped_advance(stopped) ||
        stopped->reason != STOPPED_AT_SYSCALL || !get_registers(stopped->tid, &user))
        return false;
    int64_t result = (int64_t)user.regs[X0];
    if (result == -EINTR || result == -ERESTART_RESTARTBLOCK)
        user.regs[X0] = (uint64_t)-ERESTARTNOHAND;
    user.regs[X8] = (uint64_t)number;
    return set_registers(stopped->tid, user);
}

/* Moving pc back would restart the call, but also after a handler, whose EINTR the program may be waiting
 * for. */
bool tracee_restart_call(Stopped *stopped, const TraceeState *state)
{
    UserRegisters found;
    if (state->is_doubtful || !get_registers(stopped->tid, &found))
        return false;
    UserRegisters rewound = found;
    rewound.pc = state->call.pc - INSTRUCTION_SIZE;
    rewound.regs[X0] = state->call.arguments[0];
    if (!set_registers(stopped->tid, rewound))
        return false;

    enter_call(stopped);
    if (stopped->reason == STOPPED_AT_SYSCALL)
        return restart_from_within(stopped, (int)state->call.number);
    bool runs_handler = stopped->signal && has_handler(stopped->tid, stopped->signal);
    return stopped->tid && (!runs_handler || set_registers(stopped->tid, found));
}
