/* Runs a library that no path leads to any more.
 * Usage: pathless_host memfd|open|closed|cwd|folder OUTER/INNER/LIBRARY */
#include "tests/workloads/workload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

static void *load_from_memfd(const char *path)
{
    CHECK(memfd_create("a.so", 0) >= 0); /* a namesake */
    int file = open(path, O_RDONLY), copy = memfd_create("a.so", 0);
    CHECK(sendfile(copy, file, NULL, INT_MAX) > 0 && close(file) == 0);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", copy);
    return dlopen(link, RTLD_NOW);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    char *how = argv[1], *path = argv[2];
    void *library = strcmp(how, "memfd") == 0 ? load_from_memfd(path) : dlopen(path, RTLD_NOW);
    CHECK(library);
    if (strcmp(how, "open") == 0)
        CHECK(open(path, O_RDONLY) >= 0);
    if (strcmp(how, "cwd") == 0 || strcmp(how, "folder") == 0) {
        char *inner = dirname(path);
        CHECK((strcmp(how, "cwd") == 0 ? chdir(inner) : open(inner, O_RDONLY)) >= 0);
        CHECK(chmod(dirname(inner), 0) == 0);
    } else {
        CHECK(unlink(path) == 0);
    }
    void (*run)(void) = dlsym(library, "plugin_run");
    run();
    return 0;
}
