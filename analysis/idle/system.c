/* What the kernel tells of any thread, and what is idle in a profile of the whole system. */
#include "analysis/idle/rule.h"

static bool is_kernel_thread(const Case *c)
{
    return thread_is_kernel(c->thread);
}

const Rule kernel_rules[] = {
    {"stopped", ROLE_ACTIVE, .kinds = STOPPED},
    {"system-parent", ROLE_IDLE, CHILD, .whole_system = true},
    {"system-uninterruptible", ROLE_ACTIVE, ANY, .any_flag = WAIT_UNINTERRUPTIBLE, .whole_system = true},
    {"system-kernel-thread", ROLE_IDLE, ANY, .whole_system = true, .test = is_kernel_thread},
    {0},
};

/* A program that the user picked is suspect when it does nothing. Most of a machine's are meant to wait. */
const Rule daemon_rules[] = {
    {"system-tcp-client", ROLE_ACTIVE, NETWORK | POLL, .any_flag = WAIT_OUTBOUND, .no_flag = WAIT_LISTENING,
     .resource_type = RESOURCE_TCP, .whole_system = true},
    /* Daemons watch their bus among other things. A wait on that one connection is for an answer. */
    {"system-unix-client", ROLE_ACTIVE, NETWORK, .any_flag = WAIT_OUTBOUND, .resource_type = RESOURCE_UNIX,
     .whole_system = true},
    {"system-server", ROLE_IDLE, NETWORK, .any_flag = WAIT_INBOUND, .no_flag = SENDING, .whole_system = true},
    {"system-sleep", ROLE_IDLE, SLEEP | TERMINAL, .no_flag = WAIT_WRITING, .whole_system = true},
    {"system-kernel-log", ROLE_IDLE, ANY, .resources = "/proc/kmsg", .whole_system = true},
    {"system-poll", ROLE_IDLE, POLL | OTHER, .no_flag = WAIT_WRITING, .whole_system = true,
     .test = mostly_waits_here},
    {"system-dormant", ROLE_IDLE, NETWORK | PIPE | CONDITION, .no_flag = WAIT_WRITING, .whole_system = true,
     .test = is_dormant},
    {0},
};
