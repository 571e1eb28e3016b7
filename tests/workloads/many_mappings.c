/* Has maps that are slow to read. Given a byte, it changes them a few times, then runs a plugin. */
#include "tests/workloads/workload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

enum {
    MAPPINGS = 60000,
    THREADS = 3,
};

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (int i = 0; i < MAPPINGS; i++)
        CHECK(mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    announce_ready();
    await_input();
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
        usleep(40000);
    }
    void *library = dlopen(argv[1], RTLD_NOW);
    CHECK(library);
    void (*run)(void) = dlsym(library, "plugin_run");
    CHECK(run);
    run();
    return 0;
}
