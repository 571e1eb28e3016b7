#include "sampler/perf/event.h"

#include "base/kernel_abi.h"
#include "unwind/cpu/registers.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

Fd perf_open(struct perf_event_attr attributes, pid_t tid, int cpu)
{
    attributes.size = sizeof attributes;
    return (Fd)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_try(struct perf_event_attr attributes, pid_t tid)
{
    attributes.disabled = true;
    g_auto(Fd) event = perf_open(attributes, tid, ANY_CPU);
    return event < 0 ? errno : 0;
}

bool perf_has_hung_up(Fd event)
{
    return poll(&(struct pollfd){.fd = event}, 1, 0) > 0;
}

struct perf_event_attr perf_dummy(void)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
}

void perf_inherit(struct perf_event_attr *attributes, bool follow_children, bool starts_at_exec)
{
    attributes->inherit = true;
    perf_set_inherit_thread(attributes, !follow_children);
    attributes->disabled |= starts_at_exec;
    attributes->enable_on_exec = starts_at_exec;
}

void perf_ask_for_user_stack(struct perf_event_attr *attributes, size_t size)
{
    attributes->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes->sample_regs_user = registers_perf_mask();
    attributes->sample_stack_user = size;
    attributes->exclude_callchain_user = true;
}

void perf_ask_for_task_records(struct perf_event_attr *attributes)
{
    attributes->mmap = attributes->mmap2 = attributes->comm = attributes->comm_exec = attributes->task = true;
}

GArray *perf_events_new(void)
{
    GArray *events = g_array_new(FALSE, FALSE, sizeof(Fd));
    g_array_set_clear_func(events, (GDestroyNotify)fd_close);
    return events;
}

bool perf_events_add(GArray *events, struct perf_event_attr attributes, pid_t tid, int cpu,
                     const char *filter)
{
    g_auto(Fd) event = perf_open(attributes, tid, cpu);
    if (event < 0 || (filter && ioctl(event, PERF_EVENT_IOC_SET_FILTER, filter) != 0))
        return false;
    g_array_append_val(events, (Fd){fd_steal(&event)});
    return true;
}
