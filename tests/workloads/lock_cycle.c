/* Deadlocks in the way that its argument names: "mutexes", "flocks" or "pipe". Each member prints its TID. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t audit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t *both_hold_one;

static void meet(void)
{
    pthread_barrier_wait(both_hold_one);
    dprintf(STDOUT_FILENO, "%d\n", gettid());
}

FRAME static void *transfer(void *unused)
{
    pthread_mutex_lock(&accounts_lock);
    meet();
    pthread_mutex_lock(&audit_lock); /* mark: transfer */
    return unused;
}

FRAME static void *audit(void *unused)
{
    pthread_mutex_lock(&audit_lock);
    meet();
    pthread_mutex_lock(&accounts_lock); /* mark: audit */
    return unused;
}

FRAME static void lock_files(const char *first, const char *second)
{
    CHECK(flock(open(first, O_RDWR | O_CREAT, 0600), LOCK_EX) == 0);
    meet();
    CHECK(flock(open(second, O_RDWR), LOCK_EX) == 0);
}

FRAME static void wait_before_reading(void)
{
    static char output[1 << 20];
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    meet();
    if (child == 0)
        CHECK(write(ends[1], output, sizeof output) > 0);
    else
        waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    both_hold_one =
        mmap(NULL, sizeof *both_hold_one, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(both_hold_one, &attributes, 2);

    if (strcmp(argv[1], "mutexes") == 0) {
        pthread_t threads[2];
        pthread_create(&threads[0], NULL, transfer, NULL);
        pthread_create(&threads[1], NULL, audit, NULL);
        pthread_join(threads[0], NULL);
    } else if (strcmp(argv[1], "pipe") == 0) {
        wait_before_reading();
    } else if (fork() == 0) {
        lock_files("a.lock", "b.lock");
    } else {
        lock_files("b.lock", "a.lock");
    }
}
