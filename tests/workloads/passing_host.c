/* Loads, runs and unloads one library, and lives on. */
#include "tests/workloads/workload.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    CHECK(library);
    void (*run)(void) = dlsym(library, "plugin_run");
    run();
    dlclose(library);
    announce_ready();
    for (;;)
        usleep(10000);
}
