/* forbid ptrace|perf refuse|kill COMMAND...: runs a command under a seccomp filter, as a container would. */
#include "tests/workloads/seccomp.h"

#include <errno.h>
#include <string.h>

int main(int argc, char **argv)
{
    CHECK(argc > 3);
    uint32_t call = strcmp(argv[1], "ptrace") == 0 ? SYS_ptrace : SYS_perf_event_open;
    uint32_t verdict = strcmp(argv[2], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM;
    forbid_syscall(call, verdict);
    CHECK(execvp(argv[3], argv + 3) == 0);
}
