/* `wallprof top TARGET` and `wallprof top FILE`. */
#include "base/clock.h"
#include "base/duration.h"
#include "base/out_file.h"
#include "cli/common/command.h"
#include "cli/common/command_end.h"
#include "cli/common/filters.h"
#include "cli/common/message.h"
#include "cli/common/show.h"
#include "cli/common/target_options.h"
#include "cli/top/command_log.h"
#include "cli/top/top_loop.h"
#include "recording/writer.h"

#include <signal.h>
#include <stdlib.h>

enum {
    DEFAULT_WINDOW_S = 10,
    MAX_WINDOW_S = 3600,
    WINDOWS_PER_SEGMENT = 3, /* each new segment names every address again */
};

enum {
    OPTION_WINDOW = 0x100,
};

typedef struct {
    TargetOptions target;
    const char *recording_path; /* to browse */
    guint64 window_s;
    Filter filter;
} TopRequest;

static uint64_t parse_window(const char *text, const struct argp_state *state)
{
    uint64_t ns;
    if (!duration_parse(text, &ns) || !ns || ns % NS_PER_S || ns > MAX_WINDOW_S * NS_PER_S)
        message_usage(state, "--window takes whole seconds from 1 to %d, not '%s'", MAX_WINDOW_S, text);
    return ns / NS_PER_S;
}

static void settle_filter(TopRequest *request, const struct argp_state *state)
{
    Filter *filter = &request->filter;
    if (filter->idle == IDLE_HIDE)
        filter->idle = IDLE_FOLD; /* the key `i` goes between this and IDLE_SHOW */
    if (request->recording_path && request->target.pids->len) {
        filter->pids = g_array_copy(request->target.pids);
        g_array_set_size(request->target.pids, 0);
    }
    bool has_range = filter->from_ns || filter->to_ns || filter->from_clock.is_set || filter->to_clock.is_set;
    if (has_range && !request->recording_path)
        message_usage(state, "--from and --to are for a recording; for a live target give --window");
    if (request->target.output_path && out_file_is_standard(request->target.output_path))
        message_usage(state, "top shows its screen on standard output, so give -o a file");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    TopRequest *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->target;
        state->child_inputs[1] = &request->filter;
        return 0;
    case OPTION_WINDOW:
        request->window_s = parse_window(argument, state);
        return 0;
    case ARGP_KEY_ARG:
        if (state->quoted)
            return ARGP_ERR_UNKNOWN;
        if (request->recording_path || target_options_attaches(&request->target))
            message_usage(state, "unexpected argument '%s': give one recording, or a command after --",
                          argument);
        if (!g_file_test(argument, G_FILE_TEST_EXISTS))
            message_refuse_bare_pid(state, argument);
        request->recording_path = argument;
        request->target.is_optional = true;
        return 0;
    case ARGP_KEY_END:
        settle_filter(request, state);
        if (request->recording_path && request->target.sampler.counters.count)
            message_usage(state, "top cannot show events; use `wallprof report --event EVENT`");
        if (request->recording_path && (target_options_attaches(&request->target) ||
                                        request->target.command || request->target.output_path))
            message_usage(state, "'%s' would be browsed, so give no target and no -o",
                          request->recording_path);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void parse_request(TopRequest *request, int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"window", OPTION_WINDOW, "DURATION", .doc = "Show this much of the past (default: 10)"},
        {0},
    };
    const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .children =
            (const struct argp_child[]){{.argp = &timed_parser}, {.argp = &filters_parser_for_target}, {0}},
        .args_doc = "-p PID[,PID...]\n-n NAME\n-a [-- COMMAND [ARG...]]\n-- COMMAND [ARG...]\nFILE",
        .doc = "Watch where the target's time goes, or browse a recording.\v"
               "? lists the keys. Without a terminal, it prints a summary each second.\n\n"
               "Examples:\n"
               "  wallprof top -n redis-server\n"
               "  wallprof top wallprof.data --kind lock --from 5",
    };
    message_parse_arguments(&parser, argc, argv, request);
}

/* Leaves the terminal as it was. */
static void run_on_screen(TopLoop *loop, bool wants_screen)
{
    g_autoptr(Terminal) terminal = wants_screen ? terminal_open() : NULL;
    if (wants_screen && !terminal)
        message_print("cannot draw on this terminal; for the full screen, install ncurses-base or set TERM");
    loop->terminal = terminal;
    if (terminal || loop->live)
        top_loop_run(loop);
    else
        show_summary(loop->browser->profile, loop->browser->path,
                     (ShowOptions){.filter = loop->browser->filter});
}

static int browse(const TopRequest *request, Browser *browser)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = show_profile_new(&browser->filter, true);
    if (!profile_read_file(profile, request->recording_path, &error))
        return message_error(error);
    browser->path = request->recording_path;
    browser_show_profile(browser, g_steal_pointer(&profile));
    if (filter_is_set(&browser->filter) && filters_explain_empty(browser->query))
        return EXIT_SUCCESS;
    g_auto(Control) control = control_open(NULL);
    run_on_screen(&(TopLoop){browser, .control = &control}, terminal_is_available());
    return message_finish_output(EXIT_SUCCESS);
}

/* A command that has the terminal keeps it until it ends, as under `record`. */
static void conclude_launch(TopLoop *loop, bool had_screen)
{
    const Browser *browser = loop->browser;
    if (browser->ends_command && browser->command)
        kill(launch_pid(loop->launch), SIGTERM);
    top_loop_await_command(loop, browser->ends_command || loop->ended_by ? COMMAND_END_GRACE_MS : 0);
    if (browser->command && (had_screen || loop->ended_by == SIGNAL_FINISH))
        loop->command_status = command_end_leave(loop->launch, browser->command);
    else if (browser->command)
        loop->command_status = command_end_stay(loop->launch, browser->command, "sampling");
}

static bool prepare_launch(char **command, CommandLog **log, Launch **launch, GError **error)
{
    if (!terminal_is_available())
        *launch = launch_prepare(command, error);
    else if ((*log = command_log_new(error)))
        *launch = command_log_prepare_launch(*log, command, error);
    return *launch;
}

static int sample(const TopRequest *request, Browser *browser)
{
    g_autoptr(GError) error = NULL;
    g_auto(Targets) targets = targets_init();
    g_autoptr(CommandLog) log = NULL;
    g_autoptr(Launch) launch = NULL;
    g_autoptr(Writer) writer = NULL;
    char **command = request->target.command;
    if (!target_options_resolve(&request->target, &targets, &error) ||
        (command && !prepare_launch(command, &log, &launch, &error)) ||
        (request->target.output_path && !(writer = writer_new(request->target.output_path, &error))))
        return message_error(error);

    g_auto(Control) control = control_open(&request->target.sampler);
    g_autoptr(Live) live =
        live_new(control.sampler, request->window_s * NS_PER_S, writer ? writer_sink(writer) : NULL, &error);
    if (!live || (launch && !sampler_launch(control.sampler, launch, &targets, &error)))
        return message_error(error);
    if (launch) {
        browser->command = command[0];
        browser->output_path = log ? command_log_path(log) : NULL;
    }
    Watchdog *watchdog = watchdog_start(request->target.output_path);
    watchdog_set_writer(watchdog, writer);
    live_start(live, &targets);
    TopLoop loop = {
        .browser = browser,
        .control = &control,
        .live = live,
        .launch = launch,
        .copy_path = request->target.output_path,
    };
    run_on_screen(&loop, launch ? log != NULL : terminal_is_available());
    watchdog_expect_end(watchdog, 0);
    live_finish(live, !loop.ended_by || loop.ended_by == SIGNAL_INTERRUPT);
    bool is_written = !writer || writer_finish(writer, &error);
    watchdog_stop(watchdog);
    if (launch)
        conclude_launch(&loop, log);
    return is_written ? message_finish_output(loop.command_status) : message_error(error);
}

int command_top(int argc, char **argv)
{
    TopRequest request = {.target = target_options_init(), .window_s = DEFAULT_WINDOW_S};
    parse_request(&request, argc, argv);
    request.target.sampler.segment_ns = WINDOWS_PER_SEGMENT * request.window_s * NS_PER_S;
    g_auto(Browser) browser = browser_init(request.filter);
    int status = request.recording_path ? browse(&request, &browser) : sample(&request, &browser);
    target_options_clear(&request.target);
    return status;
}
