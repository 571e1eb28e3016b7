/* On the first byte that it is sent, it waits for the lock on the file "orders". Its name is hostile. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>

FRAME static void store_order(void)
{
    CHECK(flock(open("orders", O_RDONLY), LOCK_EX) == 0);
}

int main(void)
{
    prctl(PR_SET_NAME, "$(>hacked);\033[2J");
    announce_ready();
    await_input();
    store_order();
    return 0;
}
