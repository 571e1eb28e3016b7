/* `wallprof count PROBE... TARGET` */
#include "base/clock.h"
#include "cli/common/command.h"
#include "cli/common/command_end.h"
#include "cli/common/message.h"
#include "cli/common/signals.h"
#include "cli/common/target_options.h"
#include "cli/count/output.h"
#include "sampler/launch.h"
#include "sampler/probes/plan/spec.h"

#include <poll.h>
#include <stdlib.h>

enum {
    EXIT_CHECK_MS = 50,
    CALLER_CHECK_MS = 2,
};

enum {
    KEY_JSON = 0x100,
    KEY_INTERVAL,
    KEY_CALLERS,
};

typedef struct {
    TargetOptions target;
    GArray *specs; /* ProbeSpec */
    uint64_t interval_ns;
    bool json;
    bool with_callers;
} CountRequest;

typedef struct {
    const CountRequest *request;
    CallCounter *counter;
    Launch *launch; /* or NULL */
    Fd signals;
    uint64_t start_ns;
    uint64_t *reported; /* the counts at the end of the last interval; NULL before the first */
    uint64_t reported_ns;
    int command_status; /* negative while it runs */
} CountRun;

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    CountRequest *request = state->input;
    ProbeSpec spec;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->target;
        return 0;
    case KEY_JSON:
        request->json = true;
        return 0;
    case KEY_INTERVAL:
        request->interval_ns = target_options_parse_seconds("--interval", argument, state);
        return 0;
    case KEY_CALLERS:
        request->with_callers = true;
        return 0;
    case ARGP_KEY_ARG:
        if (state->quoted && state->next > state->quoted)
            return ARGP_ERR_UNKNOWN;
        message_refuse_bare_pid(state, argument);
        if (!probe_spec_parse(argument, &spec))
            message_usage(state, "'%s' is no probe: give " PROBE_FORMS ", and put -- before a command",
                          argument);
        g_array_append_val(request->specs, spec);
        return 0;
    case ARGP_KEY_END:
        if (request->specs->len == 0)
            message_usage(state, "nothing to count: give " PROBE_FORMS);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .parser = parse_option,
    .children = (const struct argp_child[]){{.argp = &unsampled_parser}, {0}},
    .options =
        (const struct argp_option[]){
            {.name = "json", .key = KEY_JSON, .doc = "Print JSON"},
            {.name = "interval",
             .key = KEY_INTERVAL,
             .arg = "DURATION",
             .doc = "Also print the rates this often"},
            {.name = "callers", .key = KEY_CALLERS, .doc = "Also say who made the calls"},
            {0},
        },
    .args_doc = "PROBE... -p PID[,PID...]\nPROBE... -n NAME\nPROBE... -a\nPROBE... -- COMMAND [ARG...]",
    .doc = "Count calls exactly, in all threads and children of the target. It needs root.\v"
           "PROBE is " PROBE_FORMS ". A * matches any text.\n\n"
           "Examples:\n"
           "  wallprof count user:processCommand -n redis-server --interval 1\n"
           "  wallprof count --callers syscall:fsync kernel:vfs_read -p 7052 -d 10\n"
           "  wallprof count 'syscall:*' -- make -j2",
};

static void report_interval(CountRun *run, uint64_t now_ns)
{
    guint probe_count = call_counter_probes(run->counter)->len;
    uint64_t *counts = call_counter_read(run->counter);
    g_autofree uint64_t *gained = g_new(uint64_t, probe_count);
    for (guint i = 0; i < probe_count; i++)
        gained[i] = counts[i] - (run->reported ? run->reported[i] : 0);
    count_print_interval(run->counter, (CountSpan){gained, now_ns - run->reported_ns, now_ns}, !run->reported,
                         run->request->json);
    fflush(stdout);
    g_free(run->reported);
    run->reported = counts;
    run->reported_ns = now_ns;
}

static bool target_has_exited(CountRun *run)
{
    return run->launch ? launch_wait(run->launch, 0, &run->command_status)
                       : call_counter_target_has_exited(run->counter);
}

static uint64_t next_report_ns(const CountRun *run)
{
    uint64_t interval_ns = run->request->interval_ns;
    return interval_ns ? (run->reported_ns / interval_ns + 1) * interval_ns : G_MAXUINT64;
}

static SignalMeaning await_signal(const CountRun *run, uint64_t longest_ns)
{
    Callers *callers = call_counter_callers(run->counter);
    uint64_t check_ms = !callers ? EXIT_CHECK_MS : callers_collect(callers) ? 0 : CALLER_CHECK_MS;
    struct timespec timeout = timespec_from_ns(MIN(longest_ns, check_ms * NS_PER_MS));
    ppoll(&(struct pollfd){.fd = run->signals, .events = POLLIN}, 1, &timeout, NULL);
    return signals_read(run->signals);
}

static SamplerEnd watch(CountRun *run)
{
    uint64_t end_ns = run->request->target.sampler.duration_ns ?: G_MAXUINT64;
    while (!target_has_exited(run)) {
        uint64_t now_ns = clock_now_ns() - run->start_ns;
        if (now_ns >= end_ns)
            return SAMPLER_TIME_UP;
        if (now_ns >= next_report_ns(run))
            report_interval(run, now_ns);
        if (ferror(stdout))
            return SAMPLER_SINK_FAILED;
        SignalMeaning signal = await_signal(run, MIN(end_ns, next_report_ns(run)) - now_ns);
        if (signal == SIGNAL_SUSPEND)
            signals_suspend_self();
        else if (signals_ask_to_end(signal, run->launch))
            return signal == SIGNAL_INTERRUPT ? SAMPLER_INTERRUPTED : SAMPLER_SIGNALLED;
    }
    return SAMPLER_TARGET_EXITED;
}

static int report_total(CountRun *run)
{
    if (call_counter_callers(run->counter))
        callers_stop(call_counter_callers(run->counter));
    uint64_t now_ns = clock_now_ns() - run->start_ns;
    g_autofree uint64_t *counts = call_counter_read(run->counter);
    if (run->reported && !run->request->json)
        putchar('\n');
    count_print_total(run->counter, (CountSpan){counts, now_ns, now_ns}, run->request->json);
    return message_finish_output(EXIT_SUCCESS);
}

static void announce(const CountRun *run, const Targets *targets)
{
    const GPtrArray *notes = call_counter_notes(run->counter);
    for (guint i = 0; i < notes->len; i++)
        message_print("%s", (const char *)notes->pdata[i]);
    if (!run->launch)
        message_print("counting (%s); Ctrl-C ends it", targets->description);
}

static int count_and_report(CountRun *run)
{
    SamplerEnd end = watch(run);
    if (run->launch && run->command_status < 0)
        command_end_allow(run->launch, end, &run->command_status);
    int status = report_total(run);
    /* The probes go before the wait for the command, which can be long. */
    g_clear_pointer(&run->counter, call_counter_free);
    if (run->launch && run->command_status < 0)
        run->command_status = command_end_await(run->launch, run->request->target.command[0], end, "count");
    return status != EXIT_SUCCESS ? status : MAX(run->command_status, 0);
}

static void run_clear(CountRun *run)
{
    g_clear_pointer(&run->counter, call_counter_free);
    g_clear_pointer(&run->launch, launch_free);
    fd_close(&run->signals);
    g_free(run->reported);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CountRun, run_clear)

static int count(const CountRequest *request)
{
    g_autoptr(GError) error = NULL;
    g_auto(Targets) targets = targets_init();
    g_auto(CountRun) run = {.request = request, .signals = -1, .command_status = -1};
    char **command = request->target.command;
    if (!target_options_resolve(&request->target, &targets, &error) ||
        (command && !(run.launch = launch_prepare(command, &error))))
        return message_error(error);
    run.signals = signals_open();
    const PerfScope scope = {
        .pids = targets.pids,
        .command = command ? command[0] : NULL,
        .command_pid = command ? launch_pid(run.launch) : 0,
        .whole_system = targets.whole_system,
        .follow_children = request->target.sampler.follow_children,
    };
    if (!(run.counter = call_counter_start(request->specs, &scope, request->with_callers, &error)))
        return message_error(error);
    announce(&run, &targets);
    run.start_ns = clock_now_ns();
    return !command || launch_start(run.launch, &error) ? count_and_report(&run) : message_error(error);
}

int command_count(int argc, char **argv)
{
    CountRequest request = {.target = target_options_init(),
                            .specs = g_array_new(FALSE, FALSE, sizeof(ProbeSpec))};
    message_parse_arguments(&parser, argc, argv, &request);
    int status = count(&request);
    g_array_unref(request.specs);
    target_options_clear(&request.target);
    return status;
}
