/* PostgreSQL waits in epoll_wait for everything, so only its wait event tells the waits apart, or else its
 * stack. */
#include "analysis/idle/rule.h"
#include "analysis/model/frames.h"

#define POSTGRES_LATCH "WaitLatch|WaitLatchOrSocket|WaitEventSetWait"
enum {
    MAIN_LOOP_FRAMES = 2 /* the main function, and its loop or a function that naps */
};

/* Each kind of PostgreSQL process has a function such as IoWorkerMain, or an extension's autoprewarm_main,
 * which sleeps on its latch between jobs. A wait in the middle of a job lies deeper. */
static bool awaits_latch_in_main_loop(const Case *c)
{
    const Stack *caller = NULL;
    for (const Stack *stack = c->stack; stack; stack = stack->caller)
        if (name_matches(stack->frame->function, POSTGRES_LATCH))
            caller = stack->caller;
    for (int frames = 0; caller && frames < MAIN_LOOP_FRAMES; caller = caller->caller) {
        if (name_matches(caller->frame->function, "*Main|*_main"))
            return true;
        frames += !(caller->frame->flags & FRAME_INLINED);
    }
    return false;
}

const Rule postgres_rules[] = {
    {.name = "postgres-client",
     .role = ROLE_IDLE,
     .kinds = ANY,
     .no_flag = WAIT_IN_STATEMENT,
     .events = "Client:ClientRead"},
    {.name = "postgres-helper",
     .role = ROLE_IDLE,
     .kinds = ANY,
     .events = "Activity*|Client:WalSenderWaitFor*|Timeout:RecoveryRetrieveRetryInterval"},
    /* These pauses are set up on purpose, and no client waits for them. */
    {.name = "postgres-pacing",
     .role = ROLE_BACKGROUND,
     .kinds = SLEEP,
     .events = "Timeout:CheckpointWriteDelay|Timeout:RecoveryApplyDelay"},
    {.name = "postgres-pacing",
     .role = ROLE_BACKGROUND,
     .kinds = SLEEP,
     .events = "Timeout:VacuumDelay",
     .frames = "AutoVacWorkerMain|StartAutoVacWorker"},
    {.name = "postgres-event",
     .role = ROLE_ACTIVE,
     .kinds = ANY,
     .events = "Lock*|LWLock*|BufferPin*|IO*|IPC*|Timeout*|Client*"},

    {"postgres-lock", ROLE_ACTIVE, POLL,
     .frames = "ProcSleep|ProcWaitForSignal|ConditionVariable*|SyncRepWaitForLSN"},
    {"postgres-client", ROLE_IDLE, POLL | SLEEP, .frames = "secure_read"},
    {"postgres-helper", ROLE_IDLE, POLL | SLEEP,
     .frames = "CheckpointerMain|BackgroundWriterMain|WalWriterMain|AutoVacLauncherMain|ApplyLauncherMain|"
               "PgArchiverMain|SysLoggerMain|WalSndWaitForWal"},
    {"postgres-helper", ROLE_IDLE, POLL, .frames = "StartAutoVacLauncher|SysLogger_Start|WalSummarizerMain"},
    {"postgres-main-loop", ROLE_IDLE, POLL, .no_flag = WAIT_WRITING, .test = awaits_latch_in_main_loop,
     .without = true,
     .frames = "PostgresMain|ParallelWorkerMain|AutoVacWorkerMain|StartAutoVacWorker|SPI_*|*ExecutorRun|"
               "*ProcessUtility"},
    {0},
};
