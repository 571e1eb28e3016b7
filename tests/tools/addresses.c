/* addresses PID: prints the addresses on each blocked thread's stack as `eu-stack -q` does, with no stop. */
#include "base/fd.h"
#include "proc/parsers.h"
#include "runtime/runtime.h"
#include "unwind/walk/backtrace.h"

#include <inttypes.h>
#include <stdio.h>

static void print_thread(AddressSpace *space, pid_t tid)
{
    g_autofree char *text = fd_read_file(NULL, "/proc/%d/syscall", tid);
    ProcSyscall call;
    if (!text || !proc_parse_syscall(text, &call) || call.running)
        return;
    Registers registers = registers_from_proc(call.sp, call.pc, NULL);
    g_autofree Backtrace *trace = g_new(Backtrace, 1);
    backtrace_walk(trace, space, &registers, &(StackCopy){.start = call.sp});
    printf("TID %d:\n", tid);
    for (size_t i = 0; i < trace->count; i++)
        printf("#%zu 0x%016" PRIx64 "\n", i, trace->frames[i].pc);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    g_autoptr(ModuleCache) cache = module_cache_new(runtime_table);
    g_autoptr(AddressSpace) space = address_space_open(cache, pid, pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    if (!space || !threads)
        return 1;
    for (const char *name; (name = g_dir_read_name(threads));)
        print_thread(space, (pid_t)strtol(name, NULL, 10));
    return 0;
}
