/* What the headers of Linux 5.10 and glibc 2.31 lack. The numbers are the same on every CPU. Whether the
 * running kernel knows one is found out by trying it. */
#pragma once

#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <linux/userfaultfd.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif
#ifndef IORING_ENTER_EXT_ARG
#define IORING_ENTER_EXT_ARG (1U << 3)
#endif
#ifndef IOSQE_CQE_SKIP_SUCCESS
#define IOSQE_CQE_SKIP_SUCCESS (1U << 6)
#endif
#ifndef IORING_ENTER_REGISTERED_RING
#define IORING_ENTER_REGISTERED_RING (1U << 4)
#endif
#ifndef UFFD_USER_MODE_ONLY
#define UFFD_USER_MODE_ONLY 1
#endif
/* Newer headers have these as enumerators, which the macros hide. */
#ifndef P_PIDFD
#define P_PIDFD ((idtype_t)3)
#endif
#ifndef PERF_FORMAT_LOST
#define PERF_FORMAT_LOST (1U << 4)
#endif

/* perf_event_attr.inherit_thread, of Linux 5.13: a bit of the flags that follow read_format. */
static inline void perf_set_inherit_thread(struct perf_event_attr *attributes, bool value)
{
    char *place = (char *)attributes + offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t);
    uint64_t flags, bit = UINT64_C(1) << 35;
    memcpy(&flags, place, sizeof flags);
    flags = value ? flags | bit : flags & ~bit;
    memcpy(place, &flags, sizeof flags);
}
