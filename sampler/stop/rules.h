/* What a ptrace stop does to each system call, and so which threads may be stopped. See docs/safety.md. */
#pragma once

#include "sampler/naming/observation.h"
#include "sampler/stop/stop.h"
#include "sampler/stop/transfer_risk.h"

/* What stopping one thread has taught. It starts zeroed. */
typedef struct {
    bool is_fragile;     /* seen in a transfer that a stop could cut short, or given an EINTR beyond repair */
    uint64_t connect_ns; /* when it was last seen waiting in connect */
    uint64_t refused_ns; /* when ptrace was last refused */
    bool serves_sockets; /* it has waited on them, so small calls that no counter shows explain its kernel
                            time */
    bool was_busy;       /* the last attempt met another tracer */
    uint64_t bulk_ns;    /* when its counters last showed large transfers */
    TransferRisk transfers;
    uint64_t fragile_sp; /* where a stop woke it with EINTR */
    uint64_t taught_sp;  /* where it was last stopped to finish a stack, and how often in all */
    unsigned lessons;
    ProcSyscall last_call; /* that a stop interrupted */
} StopHistory;

/* Whether a call that a stop made return EINTR can safely start again. */
bool stop_rules_can_restart(long syscall_number);

/* Whether the kernel resumes it after a stop, so that only a signal handler makes it return EINTR. */
bool stop_rules_survives(long syscall_number);

/* Whether it can be restarted, and its first argument is a descriptor. */
bool stop_rules_takes_descriptor(long syscall_number);

/* Whether the kernel might resume the wait as restart_syscall. */
bool stop_rules_resumes_as_other_call(const ProcSyscall *call);

/* For every wait that is seen. */
void stop_rules_note_wait(StopHistory *history, const Observation *wait);

/* `size` is as transfer_risk.h has just judged it. */
bool stop_rules_allow_running(StopHistory *history, TransferSize size, StopMode mode, uint64_t now_ns);
bool stop_rules_allow_sleeping(const StopHistory *history, const Observation *wait, StopMode mode);

/* For every stop that was tried. True if the program could tell. */
bool stop_rules_note_stop(StopHistory *history, const Stop *stop, uint64_t now_ns);

/* A debugger may detach, so ptrace is tried again now and then. */
bool stop_rules_was_refused(const StopHistory *history, uint64_t now_ns);
