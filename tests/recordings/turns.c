/* For the page's tests. Two threads hold a lock in turn while a third waits for it, a fourth naps with one
 * long stall, and in the end two deadlock. */
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t turn_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t left_lock = PTHREAD_MUTEX_INITIALIZER, right_lock = PTHREAD_MUTEX_INITIALIZER;

/* storage::engine::Compactor<std::vector<int>>::hold_while_the_whole_archive_is_rewritten(int) */
static void hold_long(int ms) __asm__(
    "_ZN7storage6engine9CompactorISt6vectorIiSaIiEEE41hold_while_the_whole_archive_is_rewrittenEi");

static void hold_long(int ms)
{
    usleep(ms * 1000);
}

static void *first(void *unused)
{
    pthread_mutex_lock(&turn_lock);
    hold_long(1200);
    pthread_mutex_unlock(&turn_lock);
    return unused;
}

static void *second(void *unused)
{
    pthread_mutex_lock(&turn_lock);
    poll(NULL, 0, 800);
    pthread_mutex_unlock(&turn_lock);
    return unused;
}

static void *waiter(void *unused)
{
    pthread_mutex_lock(&turn_lock);
    pthread_mutex_unlock(&turn_lock);
    return unused;
}

static void *napper(void *unused)
{
    for (int i = 0; i < 60; i++)
        usleep(i == 30 ? 500000 : 25000);
    return unused;
}

static void *cross(void *own)
{
    pthread_mutex_lock(own);
    usleep(100000);
    pthread_mutex_lock(own == &left_lock ? &right_lock : &left_lock);
    return own;
}

static pthread_t start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, argument);
    pthread_setname_np(thread, name);
    usleep(50000);
    return thread;
}

int main(void)
{
    start("first", first, NULL);
    start("second", second, NULL);
    start("napper", napper, NULL);
    pthread_join(start("waiter", waiter, NULL), NULL);
    usleep(200000);
    start("left", cross, &left_lock);
    start("right", cross, &right_lock);
    usleep(500000);
    return 0;
}
