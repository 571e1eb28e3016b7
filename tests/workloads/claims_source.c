/* Says that its code comes from the file CLAIMED. Given a UID, it takes that on after its first input. */
#include "tests/workloads/workload.h"

#ifndef CLAIMED
#define CLAIMED "claimed.c"
#endif

#line 1 CLAIMED
int main(int argc, char **argv)
{
    announce_ready();
    await_input();
    CHECK(argc == 1 || setuid(atoi(argv[1])) == 0);
    announce_ready();
    await_input();
    return 0;
}
