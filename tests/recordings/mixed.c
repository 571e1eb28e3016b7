/* One or more threads in each kind of wait, for half a second. record.sh makes the recordings of it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER, queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static struct sockaddr_in tcp_address = {.sin_family = AF_INET};
static struct sockaddr_un unix_address = {AF_UNIX, "bus"};
static int tcp_listener, unix_listener, orders[2];

static void read_byte(int descriptor)
{
    if (read(descriptor, &(char){0}, 1) <= 0)
        _exit(0);
}

static int open_socket(const void *address, socklen_t size, bool listens)
{
    int descriptor = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    if (listens ? bind(descriptor, address, size) || listen(descriptor, 8)
                : connect(descriptor, address, size))
        abort();
    return descriptor;
}

static void teller(void)
{
    pthread_mutex_lock(&ledger_lock);
    usleep(30000);
    pthread_mutex_unlock(&ledger_lock);
    for (volatile int i = 0; i < 3000000; i++)
        ;
}

static void pool(void)
{
    pthread_mutex_lock(&queue_lock);
    pthread_cond_wait(&queue_filled, &queue_lock);
}

static void bare_futex(void)
{
    syscall(SYS_futex, &(int){7}, FUTEX_WAIT_PRIVATE, 7, NULL);
}

static void tcp_server(void)
{
    read_byte(accept(tcp_listener, NULL, NULL));
}

static void tcp_client(void)
{
    read_byte(open_socket(&tcp_address, sizeof tcp_address, false));
}

static void unix_client(void)
{
    read_byte(open_socket(&unix_address, sizeof unix_address, false));
}

static void tcp_poller(void)
{
    int client = open_socket(&tcp_address, sizeof tcp_address, false);
    poll((struct pollfd[]){{client, POLLIN}, {orders[0], POLLIN}}, 2, -1);
}

static void unix_poller(void)
{
    int client = open_socket(&unix_address, sizeof unix_address, false);
    poll((struct pollfd[]){{client, POLLIN}, {orders[0], POLLIN}}, 2, -1);
}

static void child_reader(void)
{
    FILE *child = popen("sleep 0.2", "r");
    fgetc(child);
    pclose(child);
    if (system("sleep 0.1"))
        abort();
}

static void *repeat(void *job)
{
    for (;;)
        ((void (*)(void))job)();
    return NULL;
}

static void start(void (*job)(void), const char *name, int count)
{
    for (pthread_t thread; count-- > 0; pthread_setname_np(thread, name))
        pthread_create(&thread, NULL, repeat, job);
}
#define START(job, count) start(job, #job, count)

int main(void)
{
    tcp_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    tcp_listener = open_socket(&tcp_address, sizeof tcp_address, true);
    getsockname(tcp_listener, (struct sockaddr *)&tcp_address, &(socklen_t){sizeof tcp_address});
    unlink(unix_address.sun_path);
    unix_listener = open_socket(&unix_address, sizeof unix_address, true);
    if (pipe2(orders, O_CLOEXEC))
        abort();
    if (fork() == 0) {
        close(orders[1]);
        START(tcp_server, 3);
        read_byte(orders[0]);
    }
    START(teller, 2);
    START(pool, 3);
    START(bare_futex, 2);
    START(tcp_client, 1);
    START(unix_client, 1);
    START(tcp_poller, 1);
    START(unix_poller, 1);
    START(child_reader, 1);
    usleep(500000);
}
