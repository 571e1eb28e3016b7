#include "sampler/cause/descriptor.h"

#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINK_SIZE = 48
};

static bool read_link(pid_t tid, int number, char link[LINK_SIZE], char name[PATH_MAX])
{
    snprintf(link, LINK_SIZE, "/proc/%d/fd/%d", tid, number);
    ssize_t length = readlink(link, name, PATH_MAX - 1);
    name[MAX(length, 0)] = '\0';
    return length > 0;
}

static bool is_terminal(unsigned major)
{
    return major == 4 || major == 5 || (major >= 136 && major <= 143);
}

static DescriptorType type_of_path(const char *link)
{
    struct statx status;
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0)
        return DESCRIPTOR_FILE;
    if (S_ISCHR(status.stx_mode))
        return is_terminal(status.stx_rdev_major) ? DESCRIPTOR_TERMINAL : DESCRIPTOR_DEVICE;
    return S_ISFIFO(status.stx_mode) ? DESCRIPTOR_PIPE : DESCRIPTOR_FILE;
}

bool descriptor_identify(pid_t tid, int number, Descriptor *descriptor)
{
    char link[LINK_SIZE];
    if (!read_link(tid, number, link, descriptor->name))
        return false;
    if (sscanf(descriptor->name, "socket:[%" SCNu64, &descriptor->inode) == 1)
        descriptor->type = DESCRIPTOR_SOCKET;
    else if (sscanf(descriptor->name, "pipe:[%" SCNu64, &descriptor->inode) == 1)
        descriptor->type = DESCRIPTOR_PIPE;
    else
        descriptor->type = descriptor->name[0] == '/' ? type_of_path(link) : DESCRIPTOR_ANONYMOUS;
    return true;
}

char *descriptor_path(pid_t tid, int number)
{
    char link[LINK_SIZE], name[PATH_MAX];
    return read_link(tid, number, link, name) ? g_strdup(name) : NULL;
}

WaitKind descriptor_wait_kind(const Descriptor *descriptor)
{
    static const WaitKind kinds[] = {
        [DESCRIPTOR_FILE] = WAIT_DISK,      [DESCRIPTOR_PIPE] = WAIT_PIPE,
        [DESCRIPTOR_SOCKET] = WAIT_NETWORK, [DESCRIPTOR_TERMINAL] = WAIT_TERMINAL,
        [DESCRIPTOR_DEVICE] = WAIT_OTHER,   [DESCRIPTOR_ANONYMOUS] = WAIT_POLL,
    };
    return kinds[descriptor->type];
}
