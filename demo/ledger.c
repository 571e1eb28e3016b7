/* A slow ledger, for `./build.sh demo`. Three tellers post entries, and each keeps the lock while its entry
 * is synced to the disk. A CPU profiler blames the checksum; the time goes to the sync and the queue behind
 * it. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    TELLERS = 3,
    OPEN_SECONDS = 3,
};

typedef struct {
    uint64_t number;
    uint64_t checksum;
    unsigned char memo[16 * 1024];
} Entry;

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static int ledger;
static uint64_t entry_count;
static double closing_time;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static uint64_t checksum(const Entry *entry)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof entry->memo; i++)
        sum = sum * 31 + entry->memo[i];
    return sum;
}

static void write_durably(const Entry *entry)
{
    off_t slot = (off_t)(entry->number % 1024);
    if (pwrite(ledger, entry, sizeof *entry, slot * (off_t)sizeof *entry) < 0 || fdatasync(ledger) != 0)
        err(1, "cannot write the ledger");
}

static void post_entry(Entry *entry)
{
    entry->checksum = checksum(entry);
    pthread_mutex_lock(&ledger_lock);
    entry->number = entry_count++;
    write_durably(entry);
    pthread_mutex_unlock(&ledger_lock);
}

static void *serve_customers(void *unused)
{
    pthread_setname_np(pthread_self(), "teller");
    Entry entry = {.memo = "deposit"};
    while (seconds_now() < closing_time)
        post_entry(&entry);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: ledger NEW_FILE");
    ledger = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (ledger < 0)
        err(1, "cannot create %s", argv[1]);

    closing_time = seconds_now() + OPEN_SECONDS;
    pthread_t tellers[TELLERS];
    for (int i = 0; i < TELLERS; i++)
        if (pthread_create(&tellers[i], NULL, serve_customers, NULL) != 0)
            errx(1, "cannot start a teller");
    for (int i = 0; i < TELLERS; i++)
        pthread_join(tellers[i], NULL);

    printf("ledger: posted %ju entries in %d s. Why not more?\n\n", (uintmax_t)entry_count, OPEN_SECONDS);
    return unlink(argv[1]) != 0;
}
