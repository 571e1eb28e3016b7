#include "sampler/tick/sleeper.h"

#include "base/clock.h"
#include "kernel-syms/kernel_stack.h"
#include "sampler/cause/finder.h"
#include "sampler/tick/current_call.h"
#include "sampler/tick/scripts.h"

#include <string.h>
#include <sys/syscall.h>

static bool has_run_since(LiveThread *thread, uint64_t runs)
{
    ProcSchedstat now;
    return !thread_files_schedstat(&thread->files, &now) || now.runs != runs;
}

/* A copy that the thread may have written to is not walked. It counts only if it bears out a known stack. */
static CallStack *salvage(LiveThread *thread, const ProcSyscall *call, const StackCopy *copy)
{
    CallStack *known = recent_stacks_call_at(&thread->recent, call->sp, call->pc, copy);
    if (known)
        return call_stack_ref(known);
    BacktraceFrame leaf = {.code = address_space_locate(thread->process->space, call->pc), .pc = call->pc};
    return call_stack_new(&leaf, 1, BACKTRACE_BROKEN);
}

/* The stack of an earlier wait that needs no walk. A return address in a register is not in the copy. */
static CallStack *recognise(LiveThread *thread, const ProcSyscall *call, const StackCopy *copy)
{
    CallStack *known = recent_stacks_call_at(&thread->recent, call->sp, call->pc, copy);
    if (!known || call->number == PROC_NO_SYSCALL || backtrace_frame_is_linked(&known->frames[1]) ||
        !backtrace_code_is_unchanged(thread->process->space, known->frames, known->count))
        return NULL;
    recent_stacks_keep_call(&thread->recent, call->sp, call_stack_ref(known));
    return known;
}

static CallStack *walk(Session *session, LiveThread *thread, const ProcSyscall *call, const StackCopy *copy,
                       uint64_t runs)
{
    CallStack *recognised = recognise(thread, call, copy);
    if (recognised)
        return recognised;
    Registers registers =
        registers_from_proc(call->sp, call->pc, call->number == PROC_NO_SYSCALL ? NULL : call->arguments);
    bool read_live;
    g_autoptr(CallStack) stack = walker_walk(session->walker, thread, &registers, copy, &read_live);
    if (read_live && has_run_since(thread, runs))
        return salvage(thread, call, copy);
    CallStack *known = stack->end == BACKTRACE_NEEDS_REGISTERS
                           ? recent_stacks_call_at(&thread->recent, call->sp, call->pc, copy)
                           : NULL;
    if (call->number != PROC_NO_SYSCALL)
        recent_stacks_keep_call(&thread->recent, call->sp, stack);
    return call_stack_ref(known ? known : stack);
}

/* A kernel thread, or an io_uring worker, has never been in user code. */
static bool has_user_stack(const LiveThread *thread, const ProcSyscall *call)
{
    return thread->process->space && call->pc != 0;
}

static bool is_back_in_call(Session *session, LiveThread *thread, const ProcSyscall *call)
{
    ProcSyscall again;
    return current_call_read(session, thread, &again) && again.sp == call->sp && again.pc == call->pc &&
           memcmp(again.arguments, call->arguments, sizeof again.arguments) == 0;
}

/* For a copy just made of a thread that was seen in `call`. False if the stack may have changed meanwhile. A
 * thread that has run but is back in the same call is copied again, and `*runs` moves on. */
static bool confirm_copy(Session *session, LiveThread *thread, const ProcSyscall *call, uint64_t *runs,
                         StackCopy *copy)
{
    ProcSchedstat now;
    if (!thread_files_schedstat(&thread->files, &now))
        return false;
    if (now.runs == *runs && now.runs > 0)
        return true;
    if (!is_back_in_call(session, thread, call))
        return false;
    *runs = now.runs;
    *copy = walker_copy(session->walker, thread, call->sp);
    return !has_run_since(thread, *runs);
}

CallStack *sleeper_stack(Session *session, LiveThread *thread)
{
    ProcSchedstat before;
    ProcSyscall call;
    if (!thread_files_schedstat(&thread->files, &before) || !current_call_read(session, thread, &call) ||
        !has_user_stack(thread, &call))
        return NULL;
    StackCopy copy = walker_copy(session->walker, thread, call.sp);
    if (!confirm_copy(session, thread, &call, &before.runs, &copy))
        return salvage(thread, &call, &copy);
    return walk(session, thread, &call, &copy, before.runs);
}

/* With no registers, only a copy of the stack can show where the thread is. A call that has returned leaves
 * its frames there, so only those count that were seen to wait in the same kernel function. */
static CallStack *match_recent_wait(Session *session, LiveThread *thread, uint64_t runs,
                                    const Observation *wait)
{
    if (wait->state != 'S' || !wait->wchan)
        return NULL;
    StackCopy copy = walker_copy_recent(session->walker, thread);
    return has_run_since(thread, runs)
               ? NULL
               : call_stack_ref(recent_stacks_wait_in(&thread->recent, &copy, wait->wchan));
}

static void read_kernel_side(Session *session, LiveThread *thread, uint64_t runs, Observation *observation)
{
    char wchan[256];
    char stack[8192];
    bool has_wchan = thread_files_read(&thread->files, FILE_WCHAN, wchan, sizeof wchan);
    bool has_stack =
        session->reads_kernel_stacks && thread_files_read(&thread->files, FILE_STACK, stack, sizeof stack);
    if (has_run_since(thread, runs))
        return;
    observation->wchan = has_wchan ? g_strdup(kernel_wchan_parse(wchan)) : NULL;
    observation->kernel_text = has_stack ? g_strdup(stack) : NULL;
}

/* Whether a call from one place reaches one wchan by only one way through the kernel. */
static bool has_fixed_kernel_stack(const Observation *wait)
{
    WaitKind kind = wait->cause.kind;
    long number = wait->call.number;
    return wait->state == 'S' && (kind == WAIT_SLEEP || kind == WAIT_POLL || number == SYS_futex);
}

static void remember_kernel_side(LiveThread *thread, const Observation *wait)
{
    RecentStack *latest = &thread->recent.calls[0];
    if (wait->wchan && latest->stack == wait->stack && has_fixed_kernel_stack(wait))
        latest->kernel_side =
            (KernelSide){wait->call.number, g_intern_string(wait->wchan), g_intern_string(wait->kernel_text)};
}

/* True if the thread sleeps just where it has slept before, in its own code and in the kernel. */
static bool recall_kernel_side(LiveThread *thread, const StackCopy *copy, Observation *wait)
{
    const RecentStack *known = recent_stacks_find_call(&thread->recent, wait->call.sp, wait->call.pc, copy);
    char wchan[256];
    if (!known || !known->kernel_side.wchan || known->kernel_side.number != wait->call.number ||
        wait->state != 'S' || !thread_files_read(&thread->files, FILE_WCHAN, wchan, sizeof wchan) ||
        g_strcmp0(kernel_wchan_parse(wchan), known->kernel_side.wchan) != 0)
        return false;
    wait->wchan = g_strdup(known->kernel_side.wchan);
    wait->kernel_text = g_strdup(known->kernel_side.stack);
    return true;
}

/* The state was read before the thread was known to be blocked, and may be from before it was. The whole
 * system's waits are ranked by their state, so there it is worth reading again in any case. */
static char confirm_state(const Session *session, LiveThread *thread, char earlier)
{
    ProcStat stat = {.state = earlier};
    if (earlier == 'R' || session->tasks->is_whole_system)
        thread_files_stat(&thread->files, &stat);
    if (stat.state != 'R')
        return stat.state;
    return earlier == 'R' ? 'S' : earlier;
}

static Waiter as_waiter(LiveThread *thread, const Observation *observation)
{
    return (Waiter){
        .pid = thread->process->pid,
        .tid = thread->tid,
        .state = observation->state,
        .call = observation->has_call ? &observation->call : NULL,
        .wchan = observation->wchan,
        .space = thread->process->space,
        .script_thread = task_table_script_thread(thread),
    };
}

/* A fast disk answers before a descriptor has been looked up. The name still holds if the descriptor is that
 * file just before and just after the thread is seen in the same call again. */
static bool confirm_file(Session *session, LiveThread *thread, const Observation *wait)
{
    if (wait->cause.kind != WAIT_DISK || !wait->cause.resource || !wait->has_call ||
        !is_back_in_call(session, thread, &wait->call))
        return false;
    Waiter waiter = as_waiter(thread, wait);
    g_auto(Cause) again = cause_find(session->finder, &waiter);
    return g_strcmp0(again.resource, wait->cause.resource) == 0;
}

/* After a stop, the kernel resumes a timed wait as restart_syscall. */
static void restore_first_number(const ProcSyscall *stopped_in, ProcSyscall *call)
{
    if (call->number == SYS_restart_syscall && stopped_in->sp == call->sp && stopped_in->pc == call->pc)
        call->number = stopped_in->number;
}

/* A thread that is stuck in such a call holds the mmap lock, or queues for it ahead of us. */
static void beware_of_mmap_lock(const LiveThread *thread, const Observation *wait)
{
    static const long calls[] = {SYS_mmap,  SYS_munmap, SYS_mprotect, SYS_mremap,  SYS_brk,
                                 SYS_mlock, SYS_mlock2, SYS_mlockall, SYS_munlock, SYS_madvise};
    for (size_t i = 0; wait->state == 'D' && i < G_N_ELEMENTS(calls); i++)
        if (wait->call.number == calls[i])
            mm_guard_tighten(address_space_guard(thread->process->space), NS_PER_S / 10);
}

static bool has_interpreter(const LiveThread *thread)
{
    return thread->process->space && address_space_interpreter(thread->process->space);
}

/* The first walk in a process is what finds its interpreter. */
static void look_again_with_interpreter(Session *session, LiveThread *thread, uint64_t runs,
                                        Observation *wait)
{
    Waiter waiter = as_waiter(thread, wait);
    Cause cause = cause_find(session->finder, &waiter);
    wait->script = scripts_read_still(session, thread, runs);
    cause_clear(&wait->cause);
    wait->cause = cause;
    wait->cause_is_late |= cause.kind != WAIT_PAGE_FAULT && has_run_since(thread, runs);
}

void sleeper_observe(Session *session, LiveThread *thread, uint64_t runs, Observation *observation)
{
    /* What changes soonest after a wake-up is read first. The walk needs only the copy, so it comes last. */
    ProcSyscall *call = &observation->call;
    bool has_stack = observation->has_call && has_user_stack(thread, call);
    if (has_stack)
        beware_of_mmap_lock(thread, observation);
    StackCopy copy = has_stack ? walker_copy(session->walker, thread, call->sp) : (StackCopy){0};
    bool is_familiar = has_stack && recall_kernel_side(thread, &copy, observation);
    bool is_torn = has_stack && !is_familiar && !confirm_copy(session, thread, call, &runs, &copy);
    bool knew_interpreter = has_interpreter(thread);
    observation->script = is_torn ? NULL : scripts_read_still(session, thread, runs);
    observation->state = confirm_state(session, thread, observation->state);
    if (!is_torn && !is_familiar)
        read_kernel_side(session, thread, runs, observation);

    restore_first_number(&thread->stop_history.last_call, call);
    Waiter waiter = as_waiter(thread, observation);
    observation->cause = cause_find(session->finder, &waiter);
    /* What a page fault names does not depend on the moment. */
    observation->cause_is_late = observation->cause.kind != WAIT_PAGE_FAULT &&
                                 (is_torn || has_run_since(thread, runs)) &&
                                 !confirm_file(session, thread, observation);

    is_torn |= is_familiar && observation->cause_is_late;
    if (has_stack)
        observation->stack =
            is_torn ? salvage(thread, call, &copy) : walk(session, thread, call, &copy, runs);
    else if (thread->withheld && !observation->has_call)
        observation->stack = match_recent_wait(session, thread, runs, observation);
    if (!knew_interpreter && has_interpreter(thread))
        look_again_with_interpreter(session, thread, runs, observation);
    limited_waits_mark(session->limited_waits, thread->process->pid, observation);
    if (has_stack && !is_familiar && !observation->cause_is_late && call->number != SYS_restart_syscall)
        remember_kernel_side(thread, observation);
    thread->wait_lacked_maps =
        has_stack && observation->stack->end != BACKTRACE_COMPLETE &&
        (address_space_was_held_up(thread->process->space) ||
         (address_space_is_behind(thread->process->space) && runs != thread->runs_before_wait));
    thread->runs_before_wait = runs;
    bool in_exec = observation->has_call && (call->number == SYS_execve || call->number == SYS_execveat);
    if (in_exec && (!observation->stack || observation->stack->end != BACKTRACE_COMPLETE))
        observation->transition = TRANSITION_EXEC;
}

/* wchan is 0 while a sleeper is still on its runqueue. Without the call, nothing else tells the kind of wait.
 */
static bool has_gained_wchan(LiveThread *thread)
{
    char wchan[256];
    return thread->withheld && thread->wait && !thread->wait->has_call && !thread->wait->wchan &&
           thread_files_read(&thread->files, FILE_WCHAN, wchan, sizeof wchan) && kernel_wchan_parse(wchan);
}

bool sleeper_needs_second_look(LiveThread *thread)
{
    if (has_gained_wchan(thread))
        return true;
    return thread->wait_lacked_maps && thread->process->space &&
           address_space_catch_up(thread->process->space);
}

bool sleeper_refresh(Session *session, LiveThread *thread, uint64_t now_ns)
{
    Waiter waiter = as_waiter(thread, thread->wait);
    return cause_refresh(session->finder, &waiter, &thread->wait->cause, now_ns);
}
