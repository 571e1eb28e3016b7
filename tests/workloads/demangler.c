/* Runs c++filt for one name at a time, through "popen" or "system". */
#include "tests/workloads/workload.h"

#include <string.h>

FRAME static void demangle_with_popen(const char *command)
{
    /* One line, since the scheduler decides how the time is split between the three calls. */
    char line[256];
    FILE *out;
    CHECK((out = popen(command, "r")) && fgets(line, sizeof line, out) && !pclose(out)); /* mark: popen */
}

FRAME static void demangle_with_system(const char *command)
{
    CHECK(system(command) == 0); /* mark: system */
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    announce_ready();
    CHECK(freopen("/dev/null", "w", stdout));
    for (unsigned i = 0;; i++) {
        char command[64];
        snprintf(command, sizeof command, "c++filt _Z6secretv%u", i);
        (strcmp(argv[1], "popen") == 0 ? demangle_with_popen : demangle_with_system)(command);
    }
}
