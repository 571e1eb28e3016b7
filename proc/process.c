#include "proc/process.h"

#include "proc/parsers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_THREADS_ASKED = 256
};

ShortPath process_path(pid_t id, const char *format, ...)
{
    ShortPath path;
    int length =
        snprintf(path.text, sizeof path.text, id == PROC_SELF ? "/proc/thread-self/" : "/proc/%d/", id);
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(path.text + length, sizeof path.text - length, format, arguments);
    va_end(arguments);
    return path;
}

DIR *process_open_folder(pid_t id, const char *folder)
{
    return opendir(process_path(id, "%s", folder).text);
}

int process_next_number(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (g_ascii_isdigit(entry->d_name[0]))
            return (int)strtol(entry->d_name, NULL, 10);
    return -1;
}

ssize_t process_read(pid_t tid, const char *file, char *text, size_t size)
{
    text[0] = '\0';
    g_auto(Fd) fd = fd_open("/proc/%d/task/%d/%s", tid, tid, file);
    return fd < 0 ? -1 : fd_read_text(fd, text, size);
}

uint64_t process_status_field(pid_t tid, const char *key)
{
    /* A long list of groups can come before the field. */
    g_autofree char *status = fd_read_file(NULL, "/proc/%d/task/%d/status", tid, tid);
    uint64_t value;
    return status && proc_parse_field(status, key, 10, &value) ? value : 0;
}

uint64_t process_runs(pid_t tid)
{
    char text[128];
    ProcSchedstat schedstat;
    return process_read(tid, "schedstat", text, sizeof text) > 0 && proc_parse_schedstat(text, &schedstat)
               ? schedstat.runs
               : 0;
}

static bool shares_our_root(pid_t tid)
{
    struct statx ours, theirs;
    return statx(AT_FDCWD, "/", AT_STATX_DONT_SYNC, STATX_INO, &ours) == 0 &&
           statx(AT_FDCWD, process_path(tid, "root").text, AT_STATX_DONT_SYNC, STATX_INO, &theirs) == 0 &&
           ours.stx_ino == theirs.stx_ino && ours.stx_dev_major == theirs.stx_dev_major &&
           ours.stx_dev_minor == theirs.stx_dev_minor;
}

/* The real, effective, saved and file system ID, if they are all the same. */
static bool parse_id(const char *status, const char *key, unsigned *id)
{
    const char *line = strstr(status, key);
    unsigned others[3];
    return line && sscanf(line + strlen(key), "%u %u %u %u", id, &others[0], &others[1], &others[2]) == 4 &&
           *id == others[0] && *id == others[1] && *id == others[2];
}

char *process_user(pid_t tid)
{
    char status[4096];
    process_read(tid, "status", status, sizeof status);
    unsigned uid, gid;
    if (!parse_id(status, "\nUid:", &uid) || !parse_id(status, "\nGid:", &gid) || !shares_our_root(tid))
        return g_strdup("");
    const char *line = strstr(status, "\nGroups:\t");
    const char *groups = line ? line + strlen("\nGroups:\t") : "";
    const char *end = strchr(groups, '\n');
    return end ? g_strchomp(g_strdup_printf("%u %u %.*s", uid, gid, (int)(end - groups), groups))
               : g_strdup_printf("%u", uid);
}

uint64_t process_descriptor_count(pid_t tid)
{
    struct stat folder;
    bool tells = stat(process_path(tid, "fd").text, &folder) == 0 && folder.st_size > 0;
    return tells ? (uint64_t)folder.st_size : process_status_field(tid, "FDSize:");
}

uint64_t process_namespace(pid_t tid, const char *type)
{
    g_autofree char *link = process_link(tid, "ns/%s", type);
    const char *number = link ? strchr(link, '[') : NULL;
    return number ? strtoull(number + 1, NULL, 10) : 0;
}

PidList *pid_list_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(pid_t));
}

void pid_list_add(PidList *list, pid_t pid)
{
    for (unsigned i = list->len; i-- > 0;)
        if (pid_list_at(list, i) == pid)
            return;
    g_array_append_val(list, pid);
}

static void append_children(PidList *children, pid_t tid)
{
    g_autofree char *text = fd_read_file(NULL, "/proc/%d/task/%d/children", tid, tid);
    pid_t child;
    for (char *next = text; next && (child = (pid_t)strtol(next, &next, 10)) > 0;)
        g_array_append_val(children, child);
}

PidList *process_children_of_thread(pid_t tid)
{
    PidList *children = pid_list_new();
    append_children(children, tid);
    return children;
}

PidList *process_children(pid_t pid)
{
    ProcStat stat;
    if (!proc_read_stat(pid, pid, &stat) || stat.thread_count > MOST_THREADS_ASKED)
        return NULL;
    if (stat.thread_count == 1)
        return process_children_of_thread(pid);

    PidList *children = pid_list_new();
    g_autoptr(DIR) threads = process_open_folder(pid, "task");
    for (pid_t tid; (tid = process_next_number(threads)) >= 0;)
        append_children(children, tid);
    return children;
}

bool process_waits_for_child(pid_t pid)
{
    char wchan[128];
    process_read(pid, "wchan", wchan, sizeof wchan);
    return strcmp(wchan, "do_wait") == 0 || strstr(wchan, "kernel_clone") || strstr(wchan, "fork");
}
