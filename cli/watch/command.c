/* `wallprof watch TARGET`. */
#include "cli/common/command.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/common/command_end.h"
#include "cli/common/control.h"
#include "cli/common/filters.h"
#include "cli/common/live.h"
#include "cli/common/message.h"
#include "cli/common/target_options.h"
#include "cli/watch/recorder.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define DEFAULT_FOLDER "wallprof-watch"
#define DEFAULT_KEEP_NS (3600 * NS_PER_S)
#define LONGEST_STALL_NS (600 * NS_PER_S)  /* the ring has to hold it */
#define LONGEST_SEGMENT_NS (30 * NS_PER_S) /* each new one names every address again */

enum {
    DEFAULT_MAX_SIZE = 500 * 1000 * 1000,
    LEAST_MAX_SIZE = 10 * 1000,
    SEGMENTS_PER_KEEP = 10,
    TICKS_PER_STALL = 5,
    HIGHEST_LEAST_RATE_HZ = 25,
};

enum {
    OPTION_DIR = 0x100,
    OPTION_KEEP,
    OPTION_MAX_SIZE,
    OPTION_STALL,
    OPTION_EXEC,
    OPTION_PUSH,
    OPTION_LABEL,
    OPTION_RULES,
    OPTION_NATIVE,
};

typedef struct {
    TargetOptions target;
    RecorderOptions recorder;
} WatchRequest;

static uint64_t parse_size(const char *text, const struct argp_state *state)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {
        {"", 1},     {"B", 1},         {"K", 1e3}, {"KB", 1e3}, {"KiB", 1 << 10}, {"M", 1e6},
        {"MB", 1e6}, {"MiB", 1 << 20}, {"G", 1e9}, {"GB", 1e9}, {"GiB", 1 << 30},
    };
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        double bytes = number * units[i].bytes;
        if (g_ascii_strcasecmp(unit, units[i].name) == 0 && bytes >= LEAST_MAX_SIZE &&
            bytes < (double)INT64_MAX)
            return (uint64_t)bytes;
    }
    message_usage(state, "--max-size takes bytes, or a number with K, M or G, from 10K up, not '%s'", text);
}

static void check_request(const WatchRequest *request, const struct argp_state *state)
{
    const RecorderOptions *options = &request->recorder;
    if (request->target.output_path)
        message_usage(state, "a watch writes to a folder, so give --dir and no -o");
    if (options->stall_ns > LONGEST_STALL_NS)
        message_usage(state, "--stall takes up to 10m");
    if (options->push.labels->len && !options->push.url)
        message_usage(state, "--label is for --push, so give that too");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    WatchRequest *request = state->input;
    RecorderOptions *options = &request->recorder;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->target;
        return 0;
    case OPTION_DIR:
        options->folder.path = argument;
        return 0;
    case OPTION_KEEP:
        options->folder.keep_ns = target_options_parse_seconds("--keep", argument, state);
        return 0;
    case OPTION_MAX_SIZE:
        options->folder.max_size = parse_size(argument, state);
        return 0;
    case OPTION_STALL:
        options->stall_ns = target_options_parse_seconds("--stall", argument, state);
        return 0;
    case OPTION_EXEC:
        if (!argument[strspn(argument, " \t\n")])
            message_usage(state, "--exec needs a command");
        options->command = argument;
        options->folder.must_be_own = true;
        return 0;
    case OPTION_PUSH:
        if (push_url_fault(argument))
            message_usage(state, "--push %s", push_url_fault(argument));
        options->push.url = argument;
        return 0;
    case OPTION_LABEL:
        if (push_label_fault(argument))
            message_usage(state, "--label %s, not '%s'", push_label_fault(argument), argument);
        g_ptr_array_add(options->push.labels, argument);
        return 0;
    case OPTION_RULES:
        filters_parse_rules(state, argument, &options->filter.rules);
        return 0;
    case OPTION_NATIVE:
        options->filter.native = true;
        return 0;
    case ARGP_KEY_END:
        check_request(request, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void parse_request(WatchRequest *request, int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"dir", OPTION_DIR, "DIR", .doc = "Where the files go (default: " DEFAULT_FOLDER ")"},
        {"keep", OPTION_KEEP, "DURATION", .doc = "Keep this much of the past (default: 1h)"},
        {"max-size", OPTION_MAX_SIZE, "SIZE",
         .doc = "Delete the oldest files rather than use more disk (default: 500M)"},
        {"stall", OPTION_STALL, "DURATION",
         .doc = "Save the time around each stall that is longer (default: 1s)"},
        {"exec", OPTION_EXEC, "COMMAND", .doc = "Run this shell command with the path of each saved file"},
        {"push", OPTION_PUSH, "URL", .doc = "Send this Pyroscope server a profile every ten seconds"},
        {"label", OPTION_LABEL, "KEY=VALUE", .doc = "Add this label to what is pushed; may be repeated"},
        {"rules", OPTION_RULES, "FILE", .doc = RULES_DOC},
        {"native", OPTION_NATIVE, .doc = NATIVE_DOC},
        {0},
    };
    const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .children = (const struct argp_child[]){{.argp = &timed_parser}, {0}},
        .args_doc = "-p PID[,PID...]\n-n NAME\n-a [-- COMMAND [ARG...]]\n-- COMMAND [ARG...]",
        .doc = "Record for as long as the target runs, and keep the latest part in a folder that report, "
               "export, diff and top read as one recording.\v"
               "A stall, a deadlock or SIGUSR2 saves the time around it in a file of its own. It takes "
               "--dir in place of -o.\n\n"
               "Examples:\n"
               "  wallprof watch -n redis-server --stall 200ms\n"
               "  wallprof watch -p 7052 --dir /var/lib/wallprof --exec 'logger -t stall'\n"
               "  wallprof watch --unit nginx --follow --push http://pyroscope:4040",
    };
    message_parse_arguments(&parser, argc, argv, request);
}

static void take_news(Live *live, Recorder *recorder)
{
    eventfd_read(live_news(live), &(eventfd_t){0});
    SegmentRing *ring = live_take_window(live);
    if (ring)
        recorder_update(recorder, ring);
}

static SamplerEnd run_until_end(Control *control, Live *live, Recorder *recorder, bool has_command)
{
    SamplerEnd end;
    while (!live_has_ended(live, &end)) {
        struct pollfd inputs[] = {{.fd = control->signals, .events = POLLIN},
                                  {.fd = live_news(live), .events = POLLIN}};
        poll(inputs, G_N_ELEMENTS(inputs), -1);
        SignalMeaning meaning = signals_read(control->signals);
        if (signals_ask_to_end(meaning, has_command))
            return meaning == SIGNAL_INTERRUPT ? SAMPLER_INTERRUPTED : SAMPLER_SIGNALLED;
        if (meaning == SIGNAL_SAVE)
            recorder_request_save(recorder);
        control_obey(control, meaning);
        if (!inputs[1].revents)
            continue;
        take_news(live, recorder);
        if (recorder_wants_cut(recorder))
            sampler_send(control->sampler, SAMPLER_CUT_SEGMENT);
    }
    return end;
}

static int conclude(const WatchRequest *request, Live *live, Recorder *recorder, SamplerEnd end)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Watchdog) watchdog = watchdog_start(NULL);
    watchdog_expect_end(watchdog, 0);
    live_finish(live, end == SAMPLER_INTERRUPTED);
    take_news(live, recorder);
    if (!recorder_finish(recorder, &error))
        return message_error(error);
    g_autofree char *quoted = text_shell_word(request->recorder.folder.path);
    message_print("the watch is over%s. Next: wallprof report %s",
                  end == SAMPLER_TARGET_EXITED ? ", as the target has exited" : "", quoted);
    return message_finish_output(EXIT_SUCCESS);
}

static int watch(WatchRequest *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NameServer) name_server = NULL;
    g_auto(Targets) targets = targets_init();
    g_autoptr(Recorder) recorder = NULL;
    g_autoptr(Launch) launch = NULL;
    char **command = request->target.command;
    if (!target_options_resolve(&request->target, &targets, &error) ||
        !(name_server = name_server_start(&error)) ||
        !(recorder = recorder_new(&request->recorder, &error)) ||
        (command && !(launch = launch_prepare(command, &error))))
        return message_error(error);

    request->target.sampler.name_server = name_server;
    g_auto(Control) control = control_open(&request->target.sampler);
    g_autoptr(Live) live = live_new(control.sampler, recorder_window_ns(recorder), NULL, &error);
    if (!live || (launch && !sampler_launch(control.sampler, launch, &targets, &error)))
        return message_error(error);
    live_start(live, &targets);
    message_print("watching %s into %s; `kill -USR2 %d` saves the last half minute", targets.description,
                  request->recorder.folder.path, getpid());
    SamplerEnd end = run_until_end(&control, live, recorder, launch);
    int status = conclude(request, live, recorder, end);
    g_clear_pointer(&recorder, recorder_free);

    int command_status = EXIT_SUCCESS;
    if (launch && !command_end_allow(launch, end, &command_status))
        command_status = command_end_await(launch, command[0], end, "watch");
    return status != EXIT_SUCCESS ? status : command_status;
}

/* On a machine that forks a lot, the search for new processes can use up a small budget. A watch would then
 * be blind, so the default budget, which alone has free samples, leaves it enough ticks to see a stall. */
static void settle_sampler(SamplerOptions *sampler, const RecorderOptions *recorder)
{
    sampler->segment_ns = CLAMP(recorder->folder.keep_ns / SEGMENTS_PER_KEEP, NS_PER_S, LONGEST_SEGMENT_NS);
    if (sampler->free_samples)
        sampler->least_rate_hz =
            (uint32_t)MIN(TICKS_PER_STALL * NS_PER_S / recorder->stall_ns, HIGHEST_LEAST_RATE_HZ);
}

int command_watch(int argc, char **argv)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    WatchRequest request = {
        .target = target_options_init(),
        .recorder = {.folder = {.path = DEFAULT_FOLDER,
                                .keep_ns = DEFAULT_KEEP_NS,
                                .max_size = DEFAULT_MAX_SIZE},
                     .stall_ns = NS_PER_S,
                     .push.labels = labels},
    };
    request.target.is_lasting = true;
    request.target.sampler.awaits_daemons = true;
    parse_request(&request, argc, argv);
    settle_sampler(&request.target.sampler, &request.recorder);
    int status = watch(&request);
    filter_clear(&request.recorder.filter);
    target_options_clear(&request.target);
    return status;
}
