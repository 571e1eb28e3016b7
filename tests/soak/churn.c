/* Threads, connections, children and programs come and go, at little cost in CPU. Each program is a new copy
 * of this one, which is run once and deleted. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

enum {
    STEP_US = 40000,
    REST_US = 300000,
};

static int listener;

FRAME static void *serve(void *unused)
{
    int connection = accept(listener, NULL, NULL);
    spin_ns(1000000);
    usleep(STEP_US);
    close(connection);
    return unused;
}

FRAME static void ask(const struct sockaddr_in *address)
{
    pthread_t server;
    CHECK(pthread_create(&server, NULL, serve, NULL) == 0);
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(connection, (const struct sockaddr *)address, sizeof *address) == 0);
    CHECK(read(connection, &(char){0}, 1) == 0);
    close(connection);
    pthread_join(server, NULL);
}

FRAME static void run_copy(unsigned number)
{
    char path[32];
    snprintf(path, sizeof path, "./job%u", number);
    int original = open("/proc/self/exe", O_RDONLY), copy = open(path, O_WRONLY | O_CREAT, 0700);
    CHECK(sendfile(copy, original, NULL, 1 << 30) > 0);
    close(original);
    close(copy);
    pid_t child = fork();
    if (child == 0)
        CHECK(execl(path, path, "job", NULL) == 0);
    CHECK(waitpid(child, NULL, 0) == child);
    unlink(path);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        spin_ns(2000000);
        return usleep(STEP_US);
    }
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    announce_ready();
    for (unsigned number = 0;; number++) {
        ask(&address);
        run_copy(number);
        usleep(REST_US);
    }
}
