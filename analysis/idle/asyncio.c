/* Tasks of asyncio. The sampler has named each wait for the object that is awaited. */
#include "analysis/idle/task_roles.h"

/* Whatever runs under these is a request: aiohttp's, and ASGI's under uvicorn and Hypercorn. */
#define REQUESTS "RequestHandler._handle_request|*.run_asgi|ASGIWrapper.__call__"

const Rule asyncio_rules[] = {
    {.name = "asyncio-websocket",
     .role = ROLE_IDLE,
     .kinds = NETWORK | CONDITION,
     .no_flag = WAIT_WRITING,
     .frames = "*WebSocketResponse.receive|WebSocket.receive|*.asgi_receive|*.listen_for_disconnect"},
    /* A reply that has begun looks the same as one that lies unread because the loop is busy. */
    {.name = "asyncio-reply",
     .role = ROLE_PARKED,
     .kinds = NETWORK,
     .any_flag = WAIT_KEPT_ALIVE,
     .no_flag = WAIT_WRITING,
     .frames = REQUESTS},
    {.name = "asyncio-request", .role = ROLE_ACTIVE, .kinds = ANY, .frames = REQUESTS},
    {.name = "asyncio-server",
     .role = ROLE_IDLE,
     .kinds = ANY,
     .no_flag = SENDING,
     .frames = "RequestHandler.start|Server.serve_forever|Server.main_loop|LifespanOn.receive"},
    {.name = "asyncio-full-queue", .role = ROLE_ACTIVE, .kinds = CONDITION, .events = "full Queue"},
    {.name = "asyncio-queue", .role = ROLE_IDLE, .kinds = CONDITION, .events = "Queue"},
    {0},
};
