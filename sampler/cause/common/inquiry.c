#include "sampler/cause/common/inquiry.h"

#include <limits.h>
#include <string.h>

void inquiry_follow_up(const Inquiry *inquiry, const FollowUp *follow_up, const void *subject)
{
    CauseDetail *detail = g_atomic_rc_box_alloc0(sizeof *detail + follow_up->subject_size);
    detail->follow_up = follow_up;
    detail->pid = inquiry->waiter->pid;
    detail->tid = inquiry->waiter->tid;
    if (subject)
        memcpy(detail->subject, subject, follow_up->subject_size);
    inquiry->cause->detail = detail;
}

bool inquiry_read(const Inquiry *inquiry, uint64_t address, void *bytes, size_t size)
{
    AddressSpace *space = inquiry->waiter->space;
    return space && address_space_read(space, address, bytes, size) == size;
}

char *inquiry_read_string(const Inquiry *inquiry, uint64_t address)
{
    /* Aligned pieces touch no page beyond the string's last. */
    enum {
        PIECE = 256
    };
    char text[PATH_MAX + PIECE];
    for (size_t length = 0, size; length < PATH_MAX; length += size) {
        size = PIECE - (address + length) % PIECE;
        if (!inquiry_read(inquiry, address + length, text + length, size))
            return NULL;
        if (memchr(text + length, '\0', size))
            return g_strdup(text);
    }
    return NULL;
}

bool inquiry_sleeps_in(const Inquiry *inquiry, const char *part)
{
    return inquiry->waiter->wchan && strstr(inquiry->waiter->wchan, part);
}

void cause_set_resource(Cause *cause, char *resource)
{
    g_free(cause->resource);
    cause->resource = resource;
    cause->resource_type = RESOURCE_OTHER;
    g_clear_pointer(&cause->peer, g_free);
}

void cause_set_holder(Cause *cause, pid_t pid, pid_t tid, bool exclusive)
{
    g_clear_pointer(&cause->holder_name, g_free);
    g_clear_pointer(&cause->holder_title, g_free);
    g_clear_pointer(&cause->holder_state, g_free);
    cause->holder_pid = pid;
    cause->holder_tid = tid ? tid : pid;
    cause->flags &= ~(WAIT_HOLDER_IS_PROCESS | WAIT_HOLDER_EXCLUSIVE | WAIT_HOLDER_SERVES);
    if (pid && !tid)
        cause->flags |= WAIT_HOLDER_IS_PROCESS;
    if (pid && exclusive && !(cause->flags & WAIT_TIMED))
        cause->flags |= WAIT_HOLDER_EXCLUSIVE;
}
