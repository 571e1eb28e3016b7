#include "proc/descriptor.h"

#include "proc/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/major.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ANONYMOUS_PREFIX "anon_inode:"
#define SOCKET_PREFIX "socket:["

char *descriptor_link(pid_t tid, int number)
{
    return process_link(tid, "fd/%d", number);
}

static bool is_terminal(unsigned major)
{
    return major == TTY_MAJOR || major == TTYAUX_MAJOR ||
           (major >= UNIX98_PTY_SLAVE_MAJOR && major < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT);
}

static void identify_path(pid_t tid, Descriptor *descriptor)
{
    descriptor->type = DESCRIPTOR_FILE;
    struct statx status;
    if (statx(AT_FDCWD, process_path(tid, "fd/%d", descriptor->number).text, AT_STATX_DONT_SYNC,
              STATX_TYPE | STATX_INO | STATX_SIZE, &status) != 0)
        return;
    descriptor->device = makedev(status.stx_dev_major, status.stx_dev_minor);
    descriptor->inode = status.stx_ino;
    descriptor->size = status.stx_size;
    if (S_ISFIFO(status.stx_mode))
        descriptor->type = DESCRIPTOR_PIPE;
    else if (S_ISCHR(status.stx_mode))
        descriptor->type = is_terminal(status.stx_rdev_major) ? DESCRIPTOR_TERMINAL : DESCRIPTOR_DEVICE;
}

uint64_t descriptor_inode(pid_t tid, int number)
{
    Descriptor descriptor = {.number = number};
    identify_path(tid, &descriptor);
    return descriptor.inode;
}

Descriptor descriptor_identify(pid_t tid, int number)
{
    static const struct {
        const char *prefix;
        DescriptorType type;
    } prefixes[] = {
        {SOCKET_PREFIX, DESCRIPTOR_SOCKET}, {"pipe:[", DESCRIPTOR_PIPE},
        {"pidfd:[", DESCRIPTOR_PROCESS},    {ANONYMOUS_PREFIX "[pidfd]", DESCRIPTOR_PROCESS},
        {"", DESCRIPTOR_ANONYMOUS},
    };
    Descriptor descriptor = {.number = number, .link = descriptor_link(tid, number)};
    if (descriptor.link && descriptor.link[0] == '/') {
        identify_path(tid, &descriptor);
    } else if (descriptor.link) {
        size_t i = 0;
        while (!g_str_has_prefix(descriptor.link, prefixes[i].prefix))
            i++;
        descriptor.type = prefixes[i].type;
        descriptor.inode = strtoull(descriptor.link + strlen(prefixes[i].prefix), NULL, 10);
    }
    return descriptor;
}

Descriptor descriptor_identify_socket(pid_t tid, int number)
{
    Descriptor descriptor = {.number = number, .link = descriptor_link(tid, number)};
    if (descriptor.link && g_str_has_prefix(descriptor.link, SOCKET_PREFIX)) {
        descriptor.type = DESCRIPTOR_SOCKET;
        descriptor.inode = strtoull(descriptor.link + strlen(SOCKET_PREFIX), NULL, 10);
    }
    return descriptor;
}

Descriptor descriptor_of_socket(uint64_t inode)
{
    return (Descriptor){
        .type = DESCRIPTOR_SOCKET,
        .link = g_strdup_printf("socket:[%" PRIu64 "]", inode),
        .inode = inode,
    };
}

Descriptor descriptor_copy(const Descriptor *descriptor)
{
    Descriptor copy = *descriptor;
    copy.link = g_strdup(descriptor->link);
    return copy;
}

void descriptor_clear(Descriptor *descriptor)
{
    g_clear_pointer(&descriptor->link, g_free);
}

bool descriptor_is_same(const Descriptor *descriptor, pid_t tid, int number)
{
    g_auto(Descriptor) other = descriptor_identify(tid, number);
    return other.inode && other.inode == descriptor->inode && other.type == descriptor->type &&
           other.device == descriptor->device;
}

bool descriptor_is_open_for(pid_t tid, int number, bool writing)
{
    /* The link's own permissions mirror how the file was opened. */
    struct stat link;
    return lstat(process_path(tid, "fd/%d", number).text, &link) == 0 &&
           (link.st_mode & (writing ? S_IWUSR : S_IRUSR));
}

char *descriptor_name(const Descriptor *descriptor)
{
    if (!descriptor->link || !g_str_has_prefix(descriptor->link, ANONYMOUS_PREFIX))
        return g_strdup(descriptor->link);
    const char *name = descriptor->link + strlen(ANONYMOUS_PREFIX);
    name += *name == '[';
    return g_strndup(name, strcspn(name, "]"));
}

char *descriptor_info(pid_t tid, int number)
{
    return fd_read_file(NULL, "/proc/%d/fdinfo/%d", tid, number);
}

void descriptor_protocol(pid_t tid, int number, char *name, size_t size)
{
    /* Only for a socket: were the number reused for a file just now, its file system would refuse this name.
     */
    ssize_t length =
        getxattr(process_path(tid, "fd/%d", number).text, "system.sockprotoname", name, size - 1);
    name[MAX(length, 0)] = '\0';
}
