/* A server with a thread for each request, whose sessions have all leaked. Its listener is standard input.
 * It is ready once four requests wait for a session. With "ticking", a timer thread runs beside them. */
#include "tests/workloads/threads.h"

#include <string.h>
#include <sys/socket.h>

enum {
    REQUESTS = 4
};

static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t session_freed = PTHREAD_COND_INITIALIZER;
static int waiting;

FRAME static void take_session(void)
{
    pthread_mutex_lock(&sessions_lock);
    if (++waiting == REQUESTS)
        announce_ready();
    for (;;)
        pthread_cond_wait(&session_freed, &sessions_lock);
}

FRAME static void *answer(void *connection)
{
    char request[64];
    CHECK(read(*(int *)connection, request, sizeof request) > 0);
    take_session();
    return NULL;
}

FRAME static void *publish_statistics(void *unused)
{
    for (;;)
        usleep(250 * 1000);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "ticking") == 0)
        start_thread(publish_statistics, NULL);
    static int connections[REQUESTS + 1];
    for (int i = 0; i <= REQUESTS; i++) {
        CHECK((connections[i] = accept(STDIN_FILENO, NULL, NULL)) >= 0);
        start_thread(answer, &connections[i]);
    }
}
