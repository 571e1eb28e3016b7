/* Loads, runs and unloads each library in turn. Fails unless they all get the same address. */
#include "tests/workloads/workload.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    void (*previous)(void) = NULL;
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        CHECK(library);
        void (*run)(void) = dlsym(library, "plugin_run");
        CHECK(run && (!previous || run == previous));
        run();
        previous = run;
        dlclose(library);
    }
    return 0;
}
