/* What the files of the folders beside this one share. Each family of system calls is one file, which calls.c
 * leads to. */
#pragma once

#include "base/budget.h"
#include "base/cache.h"
#include "base/clock.h"
#include "sampler/cause/common/cause.h"

struct CauseFinder {
    struct {
        GPtrArray *calls;
        struct PidMap *pids;
        struct SocketCache *sockets;
        struct TrafficReader *traffic;
        Cache watched;
        GHashTable *locks; /* the owners that were read at `locks_read_ns` */
        uint64_t locks_read_ns;
    } tick;
    struct {
        struct Owners *owners;
        struct SocketCache *sockets;
        struct TrafficReader *traffic;
        struct SocketThreads *socket_threads;
        struct OutsideWaits *outside_waits;
        GHashTable *delegating_listeners; /* inodes of those whose connections other processes serve */
        pid_t last_peer;
        Cache states; /* text caches, all five */
        Cache mapped_files;
        Cache rings;
        Cache ring_files;
        Cache stop_signals;
        Cache retries;
        Budget exec_waits;
        Budget lock_lists;
    } later;
    /* Both halves use these: */
    struct Contenders *contenders;
    struct BusyPorts *busy_ports;
    struct SocketRoutes *routes;
};

/* One look at one waiter, on the tick. */
typedef struct {
    CauseFinder *finder;
    const Waiter *waiter;
    Cause *cause;
} Inquiry;

/* The slow half of the same. */
typedef struct {
    CauseFinder *finder;
    pid_t pid;
    pid_t tid;
    Cause *cause;
} Completion;

/* What is left to do for a wait after the first look. `subject` is the family's own note of what is waited
 * on. Every function is optional. */
typedef struct {
    size_t subject_size;
    void (*clear)(void *subject);
    /* Fills in a new cause and follows it up, at pauses that grow up to `longest_pause_ns`. */
    void (*look)(const Inquiry *inquiry, const void *subject);
    uint64_t longest_pause_ns;
    /* Updates the cause on every tick. True if it changed. */
    bool (*track)(const Inquiry *inquiry, void *subject, uint64_t now_ns);
    /* True if the answer may change, so that it is worth completing again after a pause. */
    bool (*complete)(const Completion *completion, const void *subject);
} FollowUp;

/* Shared by all looks at one wait. */
typedef struct {
    uint64_t pause_ns;
    uint64_t due_ns;
    _Atomic bool complete_again;
} FollowUpSchedule;

/* Shared by a cause and its copies. */
struct CauseDetail {
    const FollowUp *follow_up;
    pid_t pid;
    pid_t tid;
    FollowUpSchedule *schedule;
    _Alignas(uint64_t) char subject[];
};

/* Takes over `*subject`, with all that it owns. */
void inquiry_follow_up(const Inquiry *inquiry, const FollowUp *follow_up, const void *subject);

static inline uint64_t inquiry_argument(const Inquiry *inquiry, int index)
{
    return inquiry->waiter->call->arguments[index];
}

/* True if all `size` bytes of the waiter's memory could be read. */
bool inquiry_read(const Inquiry *inquiry, uint64_t address, void *bytes, size_t size);

/* NULL if it cannot be read or is longer than a path. */
char *inquiry_read_string(const Inquiry *inquiry, uint64_t address);

/* Whether the kernel function that the waiter sleeps in has `part` in its name. */
bool inquiry_sleeps_in(const Inquiry *inquiry, const char *part);

/* Takes over `resource`, and resets the type to RESOURCE_OTHER. */
void cause_set_resource(Cause *cause, char *resource);

/* A tid of 0 stands for any thread of the process, and a pid of 0 for no holder. `exclusive` is dropped from
 * a wait with a timeout. */
void cause_set_holder(Cause *cause, pid_t pid, pid_t tid, bool exclusive);
