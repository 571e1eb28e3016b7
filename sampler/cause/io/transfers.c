#include "sampler/cause/io/transfers.h"

#include "sampler/cause/child/children.h"
#include "sampler/cause/common/wchan.h"
#include "sampler/cause/io/files.h"
#include "sampler/cause/io/pipes.h"
#include "sampler/cause/net/network.h"

#include <string.h>

static WaitKind kind_of(const Descriptor *descriptor)
{
    static const WaitKind kinds[] = {
        [DESCRIPTOR_CLOSED] = WAIT_OTHER,      [DESCRIPTOR_FILE] = WAIT_DISK,
        [DESCRIPTOR_PIPE] = WAIT_PIPE,         [DESCRIPTOR_SOCKET] = WAIT_NETWORK,
        [DESCRIPTOR_TERMINAL] = WAIT_TERMINAL, [DESCRIPTOR_DEVICE] = WAIT_OTHER,
        [DESCRIPTOR_PROCESS] = WAIT_CHILD,     [DESCRIPTOR_ANONYMOUS] = WAIT_POLL,
    };
    if (descriptor->type == DESCRIPTOR_ANONYMOUS && strstr(descriptor->link, "timerfd"))
        return WAIT_SLEEP;
    return kinds[descriptor->type];
}

void transfers_wait_on(const Inquiry *inquiry, const Descriptor *descriptor, bool only_way)
{
    inquiry->cause->kind = kind_of(descriptor);
    if (descriptor->type == DESCRIPTOR_SOCKET)
        network_wait(inquiry, descriptor);
    else if (descriptor->type == DESCRIPTOR_PIPE)
        pipes_wait(inquiry, descriptor, only_way);
    else if (descriptor->type == DESCRIPTOR_PROCESS)
        children_pidfd(inquiry, descriptor->number);
    else
        cause_set_resource(inquiry->cause, descriptor_name(descriptor));
}

/* A call keeps its file when another thread closes the descriptor, and the number may then be given out
 * again. The kernel's side of the story shows that, unless the new file is of the same kind. */
static bool is_what_it_waits_on(const Inquiry *inquiry, const Descriptor *descriptor)
{
    WaitKind found = kind_of(descriptor), hinted = wchan_wait_kind(inquiry->waiter->wchan);
    if (descriptor->type == DESCRIPTOR_CLOSED)
        return false;
    if (inquiry->cause->kind == WAIT_NETWORK)
        return found == WAIT_NETWORK;
    if (hinted == WAIT_PIPE || hinted == WAIT_TERMINAL)
        return found == hinted;
    /* A network file system sleeps in socket code too, but not interruptibly. */
    if (inquiry->waiter->state == 'S' && (hinted == WAIT_NETWORK || inquiry_sleeps_in(inquiry, "wait_woken")))
        return found != WAIT_DISK && found != WAIT_PIPE;
    return true;
}

void transfers_single(const Inquiry *inquiry)
{
    g_auto(Descriptor) descriptor =
        descriptor_identify(inquiry->waiter->tid, (int)inquiry_argument(inquiry, 0));
    if (descriptor.type != DESCRIPTOR_FILE && files_fault_in_call(inquiry))
        return;
    if (is_what_it_waits_on(inquiry, &descriptor))
        transfers_wait_on(inquiry, &descriptor, true);
}

/* NULL if it could be either. */
static const Descriptor *blocking_side(const Inquiry *inquiry, const Descriptor *from, const Descriptor *to)
{
    if (from->type == to->type) {
        if (inquiry_sleeps_in(inquiry, "readable"))
            return from;
        return inquiry_sleeps_in(inquiry, "writable") ? to : NULL;
    }
    bool has_file = from->type == DESCRIPTOR_FILE || to->type == DESCRIPTOR_FILE;
    if (!has_file && !inquiry->waiter->wchan)
        return NULL;
    DescriptorType type = has_file ? DESCRIPTOR_FILE : DESCRIPTOR_PIPE;
    bool in_that_type =
        has_file ? inquiry->waiter->state == 'D' || wchan_wait_kind(inquiry->waiter->wchan) == WAIT_DISK
                 : inquiry_sleeps_in(inquiry, "pipe");
    return (from->type == type) == in_that_type ? from : to;
}

static void transfer_between(const Inquiry *inquiry, int from_argument, int to_argument)
{
    pid_t tid = inquiry->waiter->tid;
    g_auto(Descriptor) from = descriptor_identify(tid, (int)inquiry_argument(inquiry, from_argument));
    g_auto(Descriptor) to = descriptor_identify(tid, (int)inquiry_argument(inquiry, to_argument));
    if (from.type == DESCRIPTOR_CLOSED || to.type == DESCRIPTOR_CLOSED)
        return;
    if (from.type == DESCRIPTOR_FILE && to.type == DESCRIPTOR_FILE) {
        inquiry->cause->kind = WAIT_DISK;
        cause_set_resource(inquiry->cause, g_strdup_printf("%s -> %s", from.link, to.link));
        return;
    }
    const Descriptor *side = blocking_side(inquiry, &from, &to);
    if (side == &to)
        inquiry->cause->flags |= WAIT_WRITING;
    if (side)
        transfers_wait_on(inquiry, side, true);
}

void transfers_sendfile(const Inquiry *inquiry)
{
    transfer_between(inquiry, 1, 0);
}

void transfers_splice(const Inquiry *inquiry)
{
    transfer_between(inquiry, 0, 2);
}

void transfers_tee(const Inquiry *inquiry)
{
    transfer_between(inquiry, 0, 1);
}
