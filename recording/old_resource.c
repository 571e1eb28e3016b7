#include "recording/old_resource.h"

#include <glib.h>
#include <string.h>

ResourceType old_resource_type(WaitKind kind, const char *label, const char **peer)
{
    if (kind == WAIT_PIPE && g_str_has_prefix(label, "pipe from ")) {
        *peer = label + strlen("pipe from ");
        return RESOURCE_PIPE;
    }
    if (g_str_has_prefix(label, "futex at 0x"))
        return RESOURCE_FUTEX;
    if ((kind == WAIT_NETWORK || kind == WAIT_POLL) && strstr(label, "tcp "))
        return RESOURCE_TCP;
    return kind == WAIT_NETWORK && g_str_has_prefix(label, "unix ") ? RESOURCE_UNIX : RESOURCE_OTHER;
}
