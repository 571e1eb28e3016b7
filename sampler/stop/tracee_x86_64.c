#include "sampler/stop/tracee.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

bool tracee_read(pid_t tid, G_GNUC_UNUSED Fd memory, G_GNUC_UNUSED const ProcSyscall *expected,
                 TraceeState *state)
{
    struct user_regs_struct user;
    struct iovec regset = {.iov_base = &user, .iov_len = sizeof user};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &regset) != 0 ||
        !registers_from_ptrace(&state->registers, &user, regset.iov_len))
        return false;
    state->call = (ProcSyscall){
        .number = (long)user.orig_rax >= 0 ? (long)user.orig_rax : PROC_NO_SYSCALL,
        .arguments = {user.rdi, user.rsi, user.rdx, user.r10, user.r8, user.r9},
        .sp = user.rsp,
        .pc = user.rip,
    };
    state->result = (int64_t)user.rax;
    return true;
}

bool tracee_restart_call(Stopped *stopped, G_GNUC_UNUSED const TraceeState *state)
{
    return ptrace(PTRACE_POKEUSER, stopped->tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND) == 0;
}
