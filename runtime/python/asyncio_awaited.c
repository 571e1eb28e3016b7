#include "runtime/python/asyncio_awaited.h"

#include <string.h>

typedef enum {
    HOLDS_NOTHING,
    HOLDS_OBJECT,    /* `self` is what is waited on */
    HOLDS_TRANSPORT, /* `self` leads to one */
    HOLDS_SOCKET,    /* the argument after `self` is one */
} Holds;

typedef struct {
    const char *package;
    const char *function;
    size_t depth; /* of that function in the chain, from the innermost */
    const char *reason;
    TaskAwaits awaits;
    Holds holds;
} KnownAwait;

#define KNOWN(in, name, kind, ...)                                                                           \
    {                                                                                                        \
        .package = "/" in "/", .function = (name), .awaits = (kind), __VA_ARGS__                             \
    }

/* The first that fits counts. */
static const KnownAwait known_awaits[] = {
    KNOWN("anyio", "SocketStream.receive", AWAITS_INPUT, .depth = 1, .holds = HOLDS_TRANSPORT),
    KNOWN("anyio", "SocketStream.send", AWAITS_OUTPUT, .depth = 1, .holds = HOLDS_TRANSPORT),

    KNOWN("asyncio", "sleep", AWAITS_TIMER, .reason = "sleep"),
    KNOWN("asyncio", "Lock.acquire", AWAITS_LOCK, .reason = "Lock", .holds = HOLDS_OBJECT),
    KNOWN("asyncio", "Semaphore.acquire", AWAITS_LOCK, .reason = "Semaphore", .holds = HOLDS_OBJECT),
    KNOWN("asyncio", "Event.wait", AWAITS_CONDITION, .reason = "Event", .holds = HOLDS_OBJECT),
    KNOWN("asyncio", "Condition.wait", AWAITS_CONDITION, .reason = "Condition", .holds = HOLDS_OBJECT),
    KNOWN("asyncio", "Queue.get", AWAITS_CONDITION, .reason = "Queue", .holds = HOLDS_OBJECT),
    KNOWN("asyncio", "Queue.put", AWAITS_CONDITION, .reason = "full Queue", .holds = HOLDS_OBJECT),
    KNOWN("asyncio", "_wait", AWAITS_TASKS, .reason = "wait"),
    KNOWN("asyncio", "wait_for", AWAITS_TASKS, .reason = "wait_for"),
    KNOWN("asyncio", "TaskGroup.__aexit__", AWAITS_TASKS, .reason = "TaskGroup"),
    KNOWN("asyncio", "TaskGroup._aexit", AWAITS_TASKS, .reason = "TaskGroup"),
    KNOWN("asyncio", "StreamReader._wait_for_data", AWAITS_INPUT, .holds = HOLDS_TRANSPORT),
    KNOWN("asyncio", "FlowControlMixin._drain_helper", AWAITS_OUTPUT, .holds = HOLDS_TRANSPORT),
    KNOWN("asyncio", "BaseSelectorEventLoop.sock_accept", AWAITS_INPUT, .holds = HOLDS_SOCKET),
    KNOWN("asyncio", "BaseSelectorEventLoop.sock_recv", AWAITS_INPUT, .holds = HOLDS_SOCKET),
    KNOWN("asyncio", "BaseSelectorEventLoop.sock_recv_into", AWAITS_INPUT, .holds = HOLDS_SOCKET),
    KNOWN("asyncio", "BaseSelectorEventLoop.sock_recvfrom", AWAITS_INPUT, .holds = HOLDS_SOCKET),
    KNOWN("asyncio", "BaseSelectorEventLoop.sock_sendall", AWAITS_OUTPUT, .holds = HOLDS_SOCKET),
    KNOWN("asyncio", "BaseSelectorEventLoop.sock_connect", AWAITS_OUTPUT, .holds = HOLDS_SOCKET),

    KNOWN("aiohttp", "DataQueue.read", AWAITS_INPUT, .holds = HOLDS_TRANSPORT),
    KNOWN("aiohttp", "StreamReader._wait", AWAITS_INPUT, .holds = HOLDS_TRANSPORT),
    KNOWN("aiohttp", "RequestHandler.start", AWAITS_INPUT, .holds = HOLDS_TRANSPORT),
    KNOWN("aiohttp", "BaseProtocol._drain_helper", AWAITS_OUTPUT, .holds = HOLDS_TRANSPORT),
    KNOWN("aiohttp", "BaseConnector.connect", AWAITS_LOCK, .reason = "connection pool",
          .holds = HOLDS_OBJECT),
    KNOWN("aiohttp", "BaseConnector._wait_for_available_connection", AWAITS_LOCK, .reason = "connection pool",
          .holds = HOLDS_OBJECT),
};

/* A positive one of a single digit, or else -1. */
static int small_int(PythonProcess *process, uint64_t address)
{
    enum {
        ONE_POSITIVE_DIGIT = 1 << 3, /* from 3.12; before, it is a plain count */
        IMMORTAL_BIT = 1 << 2,
    };
    size_t body = process->layout.at.object_body;
    PythonRecord object;
    if (!g_str_equal(python_type_name(process, address), "int") ||
        !python_read_record(process, address, &object))
        return -1;
    uint64_t size = python_u64(&object, body);
    bool is_small =
        process->layout.minor == 11 ? size == 1 : (size & ~(uint64_t)IMMORTAL_BIT) == ONE_POSITIVE_DIGIT;
    return is_small ? (int)(python_u32(&object, body + sizeof size) & INT32_MAX) : -1;
}

/* Streams and protocols refer to their transport, and one for TLS to the protocol above the socket's. */
static int descriptor_behind(PythonProcess *process, uint64_t object)
{
    enum {
        MOST_HOPS = 6
    };
    static const char *const links[] = {"transport", "_transport", "_ssl_protocol", "_protocol"};
    for (int hop = 0; object && hop < MOST_HOPS; hop++) {
        uint64_t number = python_member(process, object, "_sock_fd"), next = 0;
        if (number)
            return small_int(process, number);
        for (size_t i = 0; i < G_N_ELEMENTS(links) && !next; i++)
            next = python_member(process, object, links[i]);
        object = next;
    }
    return -1;
}

static int descriptor_of(PythonProcess *process, uint64_t socket)
{
    if (!g_str_equal(python_type_name(process, socket), "socket"))
        return -1;
    return (int32_t)python_read_word(process, socket + process->layout.at.object_body);
}

static const KnownAwait *find_known(const GArray *frames)
{
    for (const KnownAwait *known = known_awaits; known < known_awaits + G_N_ELEMENTS(known_awaits); known++) {
        const ScriptFrame *frame =
            known->depth < frames->len ? &g_array_index(frames, ScriptFrame, known->depth) : NULL;
        if (frame && g_str_equal(frame->function, known->function) && strstr(frame->file, known->package))
            return known;
    }
    return NULL;
}

void asyncio_explain_wait(PythonProcess *process, const FrameArguments *arguments, const char *future,
                          SuspendedTask *task)
{
    bool is_gather = g_str_equal(future, "_GatheringFuture");
    if (is_gather || g_str_equal(future, "_asyncio.Task")) {
        task->awaits = AWAITS_TASKS;
        task->reason = is_gather ? "gather" : "Task";
        return;
    }
    const KnownAwait *known = find_known(task->frames);
    task->awaits = known ? known->awaits : AWAITS_CONDITION;
    task->reason = known ? known->reason : "Future";
    Holds holds = known ? known->holds : HOLDS_NOTHING;
    if (holds == HOLDS_OBJECT)
        task->address = arguments[known->depth].values[0];
    else if (holds == HOLDS_TRANSPORT)
        task->descriptor = descriptor_behind(process, arguments[known->depth].values[0]);
    else if (holds == HOLDS_SOCKET)
        task->descriptor = descriptor_of(process, arguments[known->depth].values[1]);
}
