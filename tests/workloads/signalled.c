/* Two threads take queued signals that a third sends. Once its input closes, it prints how many were sent,
 * taken, and taken with the wrong sender. */
#include "tests/workloads/threads.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    MAX_IN_FLIGHT = 64,
    PAYLOAD = 4242
};

static atomic_long sent, taken, garbled;
static atomic_bool finishing;

static void take(__attribute__((unused)) int signal, siginfo_t *info, __attribute__((unused)) void *context)
{
    garbled += info->si_code != SI_QUEUE || info->si_value.sival_int != PAYLOAD;
    taken++;
}

static void *work(void *unused)
{
    for (;; usleep(100))
        spin_ns(100 * 1000);
    return unused;
}

static void *send_signals(void *data)
{
    const pthread_t *workers = data;
    for (; !finishing; usleep(50))
        for (int i = 0; i < 8 && sent - taken < MAX_IN_FLIGHT; i++)
            sent += pthread_sigqueue(workers[i % 2], SIGRTMIN, (union sigval){.sival_int = PAYLOAD}) == 0;
    return NULL;
}

int main(void)
{
    CHECK(sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = take, .sa_flags = SA_SIGINFO}, NULL) == 0);
    pthread_t workers[] = {start_thread(work, NULL), start_thread(work, NULL)};
    pthread_t sender = start_thread(send_signals, workers);
    announce_ready();
    await_input();

    finishing = true;
    pthread_join(sender, NULL);
    for (uint64_t end_ns = now_ns() + 10ULL * 1000 * 1000 * 1000; taken < sent && now_ns() < end_ns;)
        usleep(1000);
    printf("%ld %ld %ld\n", sent, taken, garbled);
    fflush(stdout);
    _exit(0);
}
