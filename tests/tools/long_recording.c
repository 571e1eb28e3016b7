/* Makes up a recording of a busy server, for benchmarks: `long_recording FILE SECONDS THREADS PERCENT
 * STACKS`. On each tick PERCENT of the threads have run, and so get a sample in one of STACKS stacks. */
#include "base/clock.h"
#include "recording/writer.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    RATE_HZ = 99,
    FUNCTIONS = 1000,
    TRUNK_DEPTH = 12,
    WAITS = 40,
    PID = 1000,
};

typedef struct {
    EventSink *sink;
    GRand *random;
    StringId strings;
    uint32_t stacks;
} Server;

static void send_event(Server *server, Event event)
{
    server->sink->accept(server->sink, &event);
}

static StringId add_name(Server *server, const char *stem, uint32_t number)
{
    g_autofree char *text = g_strdup_printf("%s%u", stem, number);
    send_event(server, (Event){EVENT_STRING, .string = {++server->strings, text}});
    return server->strings;
}

/* From 1 to `count`, the low ones far more often. */
static uint32_t skewed(Server *server, uint32_t count)
{
    double uniform = g_rand_double(server->random);
    return 1 + (uint32_t)(uniform * uniform * uniform * uniform * count);
}

static void define_program(Server *server, uint32_t threads)
{
    send_event(server, (Event){EVENT_MODULE, .module = {1, "server", "/srv/server", ""}});
    for (FrameId id = 1; id <= FUNCTIONS; id++) {
        FrameEvent frame = {id, add_name(server, "handle_step_", id), 1, .line = id, .address = id};
        send_event(server, (Event){EVENT_FRAME, .frame = frame});
    }
    for (StackId id = 1; id <= server->stacks; id++) {
        StackId caller =
            id <= TRUNK_DEPTH ? id - 1 : (StackId)g_rand_int_range(server->random, TRUNK_DEPTH, (int)id);
        send_event(server, (Event){EVENT_STACK, .stack = {id, caller, 1 + id % FUNCTIONS}});
    }
    send_event(server, (Event){EVENT_PROCESS, .process = {1, PID, 1, "server", "", 0, ""}});
    for (ThreadId id = 1; id <= threads; id++)
        send_event(server, (Event){EVENT_THREAD, .thread = {id, 1, PID + id - 1, "worker"}});
    for (WaitId id = 1; id <= WAITS; id++) {
        WaitEvent wait = {id, id % WAIT_KIND_COUNT, .syscall = add_name(server, "call", id),
                          .resource = add_name(server, "/srv/resource", id)};
        wait.holder = wait.kind == WAIT_LOCK ? skewed(server, threads) : 0;
        send_event(server, (Event){EVENT_WAIT, .wait = wait});
    }
}

static void add_sample(Server *server, ThreadId thread, uint64_t now_ns, uint64_t since_ns)
{
    const uint64_t tick_ns = NS_PER_S / RATE_HZ;
    SampleEvent sample = {thread, now_ns, .stack = skewed(server, server->stacks)};
    sample.still_ns = since_ns - MIN(since_ns, tick_ns);
    sample.running_ns = g_rand_int_range(server->random, 0, (int)tick_ns / 2);
    sample.runnable_ns = sample.running_ns / 8;
    sample.state = sample.stack % 4 ? SAMPLE_BLOCKED : SAMPLE_RUNNING;
    sample.wait = sample.state == SAMPLE_BLOCKED ? 1 + sample.stack % WAITS : 0;
    send_event(server, (Event){EVENT_SAMPLE, .sample = sample});
}

static void run(Server *server, uint64_t ticks, uint32_t threads, double chance)
{
    g_autofree uint64_t *seen_ns = g_new0(uint64_t, threads);
    for (uint64_t tick = 1; tick <= ticks; tick++) {
        uint64_t now_ns = (uint64_t)(((double)tick - g_rand_double(server->random)) * NS_PER_S / RATE_HZ);
        for (uint32_t i = 0; i < threads; i++) {
            if (g_rand_double(server->random) < chance) {
                add_sample(server, i + 1, now_ns, now_ns - seen_ns[i]);
                seen_ns[i] = now_ns;
            }
        }
        if (tick % RATE_HZ == 0)
            send_event(server, (Event){tick == ticks ? EVENT_END : EVENT_PROGRESS,
                                       .progress = {.time_ns = now_ns, .ticks = tick}});
    }
}

int main(int argc, char **argv)
{
    g_autoptr(Writer) writer = argc == 6 ? writer_new(argv[1], NULL) : NULL;
    if (!writer) {
        fputs("usage: long_recording FILE SECONDS THREADS PERCENT STACKS\n", stderr);
        return EXIT_FAILURE;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Server server = {.sink = writer_sink(writer), .random = random, .stacks = strtoul(argv[5], NULL, 10)};
    uint32_t threads = strtoul(argv[3], NULL, 10);
    StartEvent start = {.rate_hz = RATE_HZ, .architecture = "", .kernel_release = "", .target = "server"};
    send_event(&server, (Event){EVENT_START, .start = start});
    define_program(&server, threads);
    run(&server, strtoul(argv[2], NULL, 10) * RATE_HZ, threads, strtod(argv[4], NULL) / 100);
    return writer_finish(writer, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}
