/* Go: the threads of its scheduler, and its goroutines. */
#include "analysis/idle/task_roles.h"
#include "analysis/model/frames.h"

/* Whatever runs under these is a request. */
#define REQUESTS                                                                                             \
    "net/http.serverHandler.ServeHTTP|*serverConn).runHandler|google.golang.org/"                            \
    "grpc.(*Server).processUnaryRPC"

/* A caller waits in these for an answer, or for its turn. */
#define CALLS                                                                                                \
    "net/http.(*Transport).roundTrip|net.(*Dialer).DialContext|net.(*Resolver).lookupIPAddr|"                \
    "database/sql.(*DB).conn|google.golang.org/grpc.invoke|*/semaphore.(*Weighted).Acquire"

/* Each connection has these beside the goroutine that uses it. */
#define CONNECTION_HELPERS                                                                                   \
    "net/http.(*persistConn).readLoop|net/http.(*persistConn).writeLoop|*ClientConn).readLoop|"              \
    "*serverConn).serve|*/transport.(*loopyWriter).run|*/transport.(*http2Client).reader"

#define RECEIVING "chan receive|select|sync.Cond.Wait"

const Rule go_rules[] = {
    {"go-scheduler", ROLE_IDLE, CONDITION | SLEEP,
     .frames = "runtime.stopm|runtime.stoplockedm|runtime.sysmon|runtime.templateThread|runtime.timerproc|"
               "os/signal.signal_recv"},
    {"go-netpoll", ROLE_IDLE, POLL, .no_flag = SENDING, .frames = "runtime.netpoll"},
    {0},
};

/* Closures do not count, as a `go` statement wraps its call in one. The main goroutine has no such excuse. */
static bool waits_in_own_loop(const Case *c)
{
    int functions = 0;
    for (const Stack *stack = c->stack; stack; stack = stack->caller) {
        const Frame *frame = stack->frame;
        if (frame->flags & FRAME_TRUNCATED || g_str_equal(frame->function, "runtime.main"))
            return false;
        functions += !frame->wrapper && !name_matches(frame->function, "*.func*|*.gowrap*");
    }
    return functions <= 1;
}

const Rule goroutine_rules[] = {
    {.name = "go-websocket",
     .role = ROLE_IDLE,
     .kinds = NETWORK,
     .no_flag = WAIT_WRITING,
     .frames = "*/websocket.*"},
    {.name = "go-client",
     .role = ROLE_IDLE,
     .kinds = NETWORK,
     .any_flag = WAIT_INBOUND,
     .no_flag = WAIT_WRITING},
    {.name = "go-request", .role = ROLE_ACTIVE, .kinds = ANY, .frames = REQUESTS "|" CALLS},
    {.name = "go-connection",
     .role = ROLE_IDLE,
     .kinds = NETWORK | CONDITION,
     .no_flag = WAIT_WRITING | WAIT_AWAITS_REPLY,
     .frames = CONNECTION_HELPERS},
    {.name = "go-send", .role = ROLE_ACTIVE, .kinds = CONDITION, .events = "chan send"},
    {.name = "go-forever", .role = ROLE_IDLE, .kinds = CONDITION, .events = "select (no cases)"},
    /* Only a channel that several goroutines wait on has its address as a resource. */
    {.name = "go-pool",
     .role = ROLE_IDLE,
     .kinds = CONDITION,
     .events = "chan receive",
     .resource_type = RESOURCE_FUTEX,
     .test = waits_in_own_loop},
    {.name = "go-loop",
     .role = ROLE_IDLE,
     .kinds = CONDITION,
     .events = RECEIVING,
     .test = waits_in_own_loop,
     .doubt = DOUBT_STUCK},
    {0},
};
