/* Blocks under a function that it has generated, and names that in a perf map. */
#include "tests/workloads/workload.h"

#include <string.h>
#include <sys/mman.h>

FRAME static void block(void)
{
    announce_ready();
    await_input();
}

int main(void)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; leave; ret */
    static const unsigned char function[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0xc9, 0xc3};
    void *code =
        mmap(NULL, sizeof function, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, function, sizeof function);

    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map);
    fprintf(map, "%p 40 replaced\n%p %zx made at run time\n%p 40 unfinished", code, code, sizeof function,
            code);
    CHECK(fclose(map) == 0);

    ((void (*)(void (*)(void)))code)(block);
    return 0;
}
