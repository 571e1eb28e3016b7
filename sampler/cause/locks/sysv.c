#include "sampler/cause/locks/sysv.h"

#include "proc/process.h"

#include <sys/sem.h>
#include <unistd.h>

typedef struct {
    int set;
    int index;
} Semaphore;

static char *semaphore_text(const Semaphore *semaphore)
{
    return g_strdup_printf("semaphore %d of set %d", semaphore->index, semaphore->set);
}

/* The last process to change a semaphore that is now 0 is the one that took it. */
static pid_t taker_of(const Semaphore *semaphore)
{
    struct semid_ds status = {0};
    pid_t pid = semctl(semaphore->set, semaphore->index, GETPID);
    bool is_taken = semctl(semaphore->set, semaphore->index, GETVAL) == 0 &&
                    semctl(semaphore->set, 0, IPC_STAT, &status) == 0 && status.sem_otime != 0;
    ProcStat stat;
    return is_taken && pid > 0 && proc_read_stat(pid, pid, &stat) ? pid : 0;
}

static void look(const Inquiry *inquiry, const void *subject)
{
    static const FollowUp follow_up = {
        .subject_size = sizeof(Semaphore),
        .look = look,
        .longest_pause_ns = 100 * NS_PER_MS,
    };
    pid_t taker = taker_of(subject);
    cause_set_resource(inquiry->cause, semaphore_text(subject));
    cause_set_holder(inquiry->cause, taker == inquiry->waiter->pid ? 0 : taker, 0, false);
    inquiry_follow_up(inquiry, &follow_up, subject);
}

void sysv_semaphore(const Inquiry *inquiry)
{
    Semaphore semaphore = {.set = (int)inquiry_argument(inquiry, 0)};
    struct sembuf operation;
    if (inquiry_argument(inquiry, 2) != 1 ||
        !inquiry_read(inquiry, inquiry_argument(inquiry, 1), &operation, sizeof operation)) {
        cause_set_resource(inquiry->cause, g_strdup_printf("semaphore set %d", semaphore.set));
        return;
    }
    semaphore.index = operation.sem_num;
    cause_set_resource(inquiry->cause, semaphore_text(&semaphore));
    /* Only a semaphore that serves as a lock is to be given back when its taker dies. */
    if (operation.sem_op >= 0 || !(operation.sem_flg & SEM_UNDO))
        return;
    inquiry->cause->kind = WAIT_LOCK;
    if (process_namespace(inquiry->waiter->tid, "ipc") == process_namespace(gettid(), "ipc"))
        look(inquiry, &semaphore);
}

void sysv_message_queue(const Inquiry *inquiry)
{
    cause_set_resource(inquiry->cause,
                       g_strdup_printf("message queue %d", (int)inquiry_argument(inquiry, 0)));
}
