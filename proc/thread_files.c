#include "proc/thread_files.h"

#include <errno.h>

static const char *const names[FILE_COUNT] = {
    [FILE_SCHEDSTAT] = "schedstat",
    [FILE_STAT] = "stat",
    [FILE_SYSCALL] = "syscall",
    [FILE_WCHAN] = "wchan",
    [FILE_STACK] = "stack",
    [FILE_STATUS] = "status",
    [FILE_IO] = "io",
};

static bool read_from_proc(ThreadFiles *files, ThreadFile file, char *text, size_t size)
{
    if (files->fds[file] >= 0)
        return fd_read_text(files->fds[file], text, size) > 0;
    g_auto(Fd) fd = fd_open("/proc/%d/task/%d/%s", files->pid, files->tid, names[file]);
    if (fd < 0 || fd_read_text(fd, text, size) <= 0)
        return false;
    bool is_read_often = files->was_read[file] || file == FILE_SCHEDSTAT || file == FILE_STAT;
    if (is_read_often && *files->spare_descriptors > 0) {
        --*files->spare_descriptors;
        files->fds[file] = fd_steal(&fd);
    }
    files->was_read[file] = true;
    return true;
}

ThreadFiles thread_files_init(pid_t pid, pid_t tid, long *spare_descriptors)
{
    ThreadFiles files = {
        .read = read_from_proc, .pid = pid, .tid = tid, .spare_descriptors = spare_descriptors};
    for (ThreadFile file = 0; file < FILE_COUNT; file++)
        files.fds[file] = -1;
    return files;
}

static void close_from(ThreadFiles *files, ThreadFile first)
{
    for (ThreadFile file = first; file < FILE_COUNT; file++) {
        *files->spare_descriptors += files->fds[file] >= 0;
        fd_close(&files->fds[file]);
    }
}

void thread_files_close(ThreadFiles *files)
{
    close_from(files, 0);
}

void thread_files_trim(ThreadFiles *files)
{
    close_from(files, FILE_SCHEDSTAT + 1);
}

bool thread_files_schedstat(ThreadFiles *files, ProcSchedstat *schedstat)
{
    char text[96];
    if (thread_files_read(files, FILE_SCHEDSTAT, text, sizeof text))
        return proc_parse_schedstat(text, schedstat);
    ProcStat stat;
    if (errno != ENOENT || !thread_files_stat(files, &stat))
        return false;
    *schedstat = (ProcSchedstat){0};
    return true;
}

bool thread_files_stat(ThreadFiles *files, ProcStat *stat)
{
    char text[1024];
    return thread_files_read(files, FILE_STAT, text, sizeof text) && proc_parse_stat(text, stat);
}

bool thread_files_switches(ThreadFiles *files, Switches *switches)
{
    char text[8192];
    return thread_files_read(files, FILE_STATUS, text, sizeof text) &&
           proc_parse_field(text, "voluntary_ctxt_switches:", 10, &switches->voluntary) &&
           proc_parse_field(text, "nonvoluntary_ctxt_switches:", 10, &switches->involuntary);
}

bool thread_files_read_bytes(ThreadFiles *files, uint64_t *bytes)
{
    char text[512];
    return thread_files_read(files, FILE_IO, text, sizeof text) &&
           proc_parse_field(text, "read_bytes:", 10, bytes);
}
