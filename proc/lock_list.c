#include "proc/lock_list.h"

#include "base/fd.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

/* "1: POSIX  ADVISORY  WRITE 71 fe:01:1234 0 EOF". A request that waits has "->" before its type. */
static bool parse_line(const char *line, FileLock *lock)
{
    static const char *const types[] = {
        [FILE_LOCK_FLOCK] = "FLOCK",
        [FILE_LOCK_POSIX] = "POSIX",
        [FILE_LOCK_OFD] = "OFDLCK",
    };
    if (g_str_has_prefix(line, "lock:"))
        line += strlen("lock:");
    char type[8], access[8], last[24];
    unsigned major, minor;
    if (sscanf(line, "%*u: %7s %*s %7s %d %x:%x:%" SCNu64 " %" SCNu64 " %23s", type, access, &lock->pid,
               &major, &minor, &lock->inode, &lock->first, last) != 8)
        return false;
    lock->exclusive = strcmp(access, "WRITE") == 0;
    lock->device = makedev(major, minor);
    lock->last = strcmp(last, "EOF") == 0 ? UINT64_MAX : strtoull(last, NULL, 10);
    for (lock->type = 0; lock->type < G_N_ELEMENTS(types); lock->type++)
        if (strcmp(type, types[lock->type]) == 0)
            return true;
    return false;
}

static bool conflicts(const FileLock *held, const FileLock *wanted)
{
    bool is_own =
        held->type == FILE_LOCK_POSIX && wanted->type == FILE_LOCK_POSIX && held->pid == wanted->pid;
    return held->inode == wanted->inode &&
           (held->type == FILE_LOCK_FLOCK) == (wanted->type == FILE_LOCK_FLOCK) &&
           (held->exclusive || wanted->exclusive) && held->first <= wanted->last &&
           wanted->first <= held->last && !is_own;
}

GArray *lock_list_conflicts(const char *text, const FileLock *wanted)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(FileLock));
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        g_autofree char *line = g_strndup(text, length);
        FileLock held;
        if (parse_line(line, &held) && conflicts(&held, wanted))
            g_array_append_val(found, held);
    }
    return found;
}

char *lock_list_read(void)
{
    return fd_read_file(NULL, "/proc/locks") ?: g_strdup("");
}
