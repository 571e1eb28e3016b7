/* The system call that a thread is in. /proc/PID/syscall tells, but where reading that could freeze the
 * thread (freeze_bug.h) it is withheld, and the call comes from the thread's last context switch or ptrace
 * stop. */
#pragma once

#include "sampler/tick/session.h"

/* False if it cannot be told. Sets `thread->withheld` to NULL unless the file is withheld. */
bool current_call_read(Session *session, LiveThread *thread, ProcSyscall *call);

/* Before and after the stop of a sleeper whose call could not be told, which will go on with that call. */
void current_call_expect_stop(LiveThread *thread);
void current_call_keep_stop(LiveThread *thread, const Stop *stop);
