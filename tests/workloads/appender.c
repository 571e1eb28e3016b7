/* Opens the file that it is given, and appends to it when it gets a byte of input. */
#include "tests/workloads/workload.h"

#include <fcntl.h>

static FRAME void append_record(int file)
{
    CHECK(write(file, "record\n", 7) == 7);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int file = open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0644);
    CHECK(file >= 0);
    announce_ready();
    await_input();
    append_record(file);
    return 0;
}
