#include "sampler/tick/current_call.h"

#include "kernel-syms/kernel_stack.h"
#include "proc/freeze_bug.h"

#include <string.h>

enum {
    /* The stop is one, and the next is the call's, if it goes on. */
    SLEEPS_PER_STOP = 2,
};

/* The registers no longer hold the call's number. */
static long number_from_kernel_stack(const Session *session, LiveThread *thread)
{
    char text[8192];
    long number;
    return session->reads_kernel_stacks && thread_files_read(&thread->files, FILE_STACK, text, sizeof text) &&
                   kernel_stack_syscall(text, &number)
               ? number
               : PROC_UNKNOWN_SYSCALL;
}

static bool read_from_switch(const Session *session, LiveThread *thread, ProcSyscall *call)
{
    SwitchEvent *switches = thread->withheld->switches;
    Registers registers, again;
    if (!switches || !switch_event_registers(switches, &registers))
        return false;
    *call = (ProcSyscall){
        .number = PROC_NO_SYSCALL, .sp = registers_sp(&registers), .pc = registers_pc(&registers)};
    if (!backtrace_made_syscall(thread->process->space, &registers))
        return true;
    registers_syscall_arguments(&registers, call->arguments);
    call->number = number_from_kernel_stack(session, thread);
    return switch_event_registers(switches, &again) && memcmp(&registers, &again, sizeof again) == 0;
}

static bool read_from_stop(LiveThread *thread, ProcSyscall *call)
{
    const WithheldCall *last = thread->withheld;
    Switches now;
    uint8_t stack[WITHHELD_STACK_SIZE];
    if (last->stack_size == 0 || !thread_files_switches(&thread->files, &now) ||
        now.voluntary != last->voluntary_switches ||
        address_space_read(thread->process->space, last->call.sp, stack, last->stack_size) !=
            last->stack_size ||
        memcmp(stack, last->stack, last->stack_size) != 0)
        return false;
    *call = last->call;
    return true;
}

bool current_call_read(Session *session, LiveThread *thread, ProcSyscall *call)
{
    /* A 32-bit program has no address space here, and its calls have other numbers. */
    if (!thread->process->space)
        return false;
    FreezeRisk risk = session->risks_freeze ? FREEZE_IMPOSSIBLE : freeze_bug_risk(thread->tid);
    if (risk == FREEZE_IMPOSSIBLE) {
        g_clear_pointer(&thread->withheld, withheld_call_free);
        char text[256];
        return thread_files_read(&thread->files, FILE_SYSCALL, text, sizeof text) &&
               proc_parse_syscall(text, call);
    }

    ProcStat stat;
    if (!thread_files_stat(&thread->files, &stat) || (stat.flags & PROC_EXITING))
        return false;
    if (!thread->withheld) {
        thread->withheld = withheld_call_new(thread->tid, session->perf_access == PERF_WITH_KERNEL,
                                             &session->tasks->spare_descriptors);
        g_autofree char *reason = freeze_bug_explain(risk, thread->process->name);
        queue_note(session->queue, "freeze", "Waits may lack their stack, resource or holder: %s.", reason);
    }
    *call = (ProcSyscall){.running = true, .number = PROC_NO_SYSCALL};
    return stat.state == 'R' || read_from_switch(session, thread, call) || read_from_stop(thread, call);
}

void current_call_expect_stop(LiveThread *thread)
{
    Switches now = {0};
    thread_files_switches(&thread->files, &now);
    thread->withheld->voluntary_switches = now.voluntary + SLEEPS_PER_STOP;
    thread->withheld->stack_size = 0;
}

void current_call_keep_stop(LiveThread *thread, const Stop *stop)
{
    WithheldCall *last = thread->withheld;
    if (!last || stop->stack.size == 0)
        return;
    last->call = stop->state.call;
    last->stack_size = MIN(stop->stack.size, sizeof last->stack);
    memcpy(last->stack, stop->stack.bytes, last->stack_size);
}
