/* The scripted server, and the waits, that the tests of findings share. */
#pragma once

#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define START "libc.so.6!start_thread;"
#define COND_WAIT ";libc.so.6!pthread_cond_wait"

static const WaitSpec condition = {WAIT_CONDITION, .syscall = "futex"};
static const WaitSpec napping = {WAIT_SLEEP, "clock_nanosleep", .flags = WAIT_TIMED};
static const WaitSpec accepting = {WAIT_NETWORK, "accept", .flags = WAIT_LISTENING};
static const WaitSpec reaping = {WAIT_CHILD, .syscall = "wait4"};

static inline const char *findings(Script *script, const char *fields)
{
    g_autofree char *path = g_strconcat("findings:", fields, NULL);
    return script_digest(script, "summary", (Filter){0}, path);
}

static inline const char *causes(Script *script)
{
    return script_digest(script, "causes", (Filter){0}, "causes:kind pid seconds own_s");
}

static inline ThreadId child(Script *script, uint32_t pid, const char *name)
{
    return script_process(script, (ProcessEvent){.pid = pid, .parent_pid = 1, .name = name});
}

/* For the whole second, on the first process. */
static inline void leave_pending(Script *script, BacklogType type, uint64_t count, uint64_t oldest_ms)
{
    script_send(script, (Event){EVENT_BACKLOG,
                                .backlog = {1, type, .count = count, .limit = 8, .oldest_ns = oldest_ms * MS,
                                            .time_ns = 1000 * MS, .length_ns = 1000 * MS}});
}

static inline Script *server_with_a_timer(void)
{
    Script *script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;serve", accepting);
    script_block(script, script_thread(script, 1, 2, "metrics"), 1000, START "report", napping);
    return script;
}

static inline void add_requests(Script *script, const char *frames, WaitSpec wait)
{
    for (uint32_t tid = 3; tid < 7; tid++)
        script_block(script, script_thread(script, 1, tid, "request"), 1000, frames, wait);
}

static inline Script *tcp_server_with(BacklogType pending)
{
    Script *script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;serve",
                 (WaitSpec){WAIT_NETWORK, "accept", "tcp 0.0.0.0:80", .flags = WAIT_LISTENING,
                            .resource_type = RESOURCE_TCP});
    leave_pending(script, pending, pending == BACKLOG_NONE ? 0 : 4, pending == BACKLOG_NONE ? 0 : 2000);
    return script;
}

#define PACKAGE(function) function "@/venv/lib/python3.11/site-packages/jobs/pool.py:1"
