/* `wallprof record TARGET`, and `wallprof TARGET`, which also prints a report. */
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/command_end.h"
#include "cli/common/control.h"
#include "cli/common/message.h"
#include "cli/common/show.h"
#include "cli/common/target_options.h"
#include "cli/one_step.h"
#include "cli/record_sink.h"
#include "sampler/launch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    TargetOptions target;
    OneStep *one_step; /* NULL for `record` */
    bool has_default_path;
} RecordRequest;

static error_t connect_children(int key, G_GNUC_UNUSED char *argument, struct argp_state *state)
{
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    RecordRequest *request = state->input;
    state->child_inputs[0] = &request->target;
    if (request->one_step)
        state->child_inputs[1] = request->one_step;
    return 0;
}

static void parse_request(RecordRequest *request, int argc, char **argv)
{
    const struct argp_child children[] = {
        {.argp = &timed_parser}, {.argp = request->one_step ? &one_step_parser : NULL}, {0}};
    const struct argp parser = {
        .parser = connect_children,
        .children = children,
        .args_doc = "-p PID[,PID...]\n-n NAME\n-a [-- COMMAND [ARG...]]\n-- COMMAND [ARG...]",
        .doc =
            "Sample every thread of the target and its children, running or blocked, into " DEFAULT_RECORDING
            ".\v"
            "Ctrl-C ends the recording; SIGUSR1 pauses and resumes it. A launched command is never "
            "killed, and its exit status becomes wallprof's.\n\n"
            "Examples:\n"
            "  wallprof record -p 7052 -d 30\n"
            "  wallprof record -o build.data -- make -j2",
    };
    message_parse_arguments(&parser, argc, argv, request);
}

/* A launched command that writes to the terminal would have its output mixed with the progress line. */
static bool can_show_progress(const RecordRequest *request)
{
    bool is_dumb = g_strcmp0(getenv("TERM"), "dumb") == 0;
    return isatty(STDERR_FILENO) && !is_dumb && !(request->target.command && isatty(STDOUT_FILENO));
}

static int print_result(const RecordRequest *request, const RecordSink *recording)
{
    const char *path = request->target.output_path;
    if (recording->profile)
        return one_step_report(request->one_step, recording->profile);
    g_autofree char *size = g_format_size(writer_size(recording->writer));
    g_autofree char *quoted = text_shell_word(path);
    bool is_default = strcmp(path, DEFAULT_RECORDING) == 0;
    message_print("recorded %.1f s in %s (%s). Next: wallprof report%s%s",
                  (double)recording->time_ns / NS_PER_S, path, size, is_default ? "" : " ",
                  is_default ? "" : quoted);
    return EXIT_SUCCESS;
}

static int conclude(const RecordRequest *request, RecordSink *recording, Watchdog *watchdog)
{
    g_autoptr(GError) error = NULL;
    record_sink_finish(recording);
    bool is_written = writer_finish(recording->writer, &error);
    watchdog_expect_end(watchdog, UINT64_MAX); /* a pager may take its time */
    return is_written ? print_result(request, recording) : message_error(error);
}

/* Stops the watchdog before any wait for the command, during which Ctrl-C is not ours to take. */
static int conclude_launch(const RecordRequest *request, RecordSink *recording, Watchdog **watchdog,
                           Launch *launch, SamplerEnd end)
{
    int command_status = EXIT_SUCCESS;
    bool has_exited = command_end_allow(launch, end, &command_status);
    int status = conclude(request, recording, *watchdog);
    g_clear_pointer(watchdog, watchdog_stop);
    if (!has_exited)
        command_status = command_end_await(launch, request->target.command[0], end, "recording");
    return status != EXIT_SUCCESS ? status : command_status;
}

/* A recording on standard output has it to itself, so the command then writes to standard error. */
static Launch *prepare_launch(const TargetOptions *target, GError **error)
{
    g_auto(Fd) saved =
        out_file_is_standard(target->output_path) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (saved >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    Launch *launch = launch_prepare(target->command, error);
    if (saved >= 0)
        dup2(saved, STDOUT_FILENO);
    return launch;
}

/* It touches the current folder, which may be on a dead mount. */
static bool prepare_one_step(const RecordRequest *request, GError **error)
{
    g_autoptr(Watchdog) watchdog = watchdog_start(request->target.output_path);
    watchdog_expect_end(watchdog, request->target.sampler.duration_ns ?: UINT64_MAX);
    return one_step_prepare(request->one_step, request->has_default_path, error);
}

static int record(const RecordRequest *request)
{
    g_autoptr(GError) error = NULL;
    g_auto(Targets) targets = targets_init();
    if (!target_options_resolve(&request->target, &targets, &error))
        return message_error(error);
    g_autoptr(Launch) launch = request->target.command ? prepare_launch(&request->target, &error) : NULL;
    OneStep *step = request->one_step;
    if (error || (step && !prepare_one_step(request, &error)))
        return message_error(error);
    g_autoptr(Writer) writer = NULL;
    g_autoptr(Watchdog) watchdog = watchdog_start(request->target.output_path);
    watchdog_expect_end(watchdog, request->target.sampler.duration_ns ?: UINT64_MAX);
    if (!(writer = writer_new(request->target.output_path, &error)))
        return message_error(error);
    watchdog_set_writer(watchdog, writer);

    g_autoptr(Profile) profile = step ? show_profile_new(&step->filter, !step->choice.json) : NULL;
    g_auto(RecordSink) recording = {
        .writer = writer,
        .profile = profile,
        .shows_progress = can_show_progress(request),
        .prints_notes = !step || step->choice.view != view_find("summary"),
        .duration_ns = request->target.sampler.duration_ns,
    };
    record_sink_open(&recording);
    g_auto(Control) control = control_open(&request->target.sampler);
    if (launch) {
        if (!recording.shows_progress && isatty(STDERR_FILENO))
            message_print("Recording %s until it ends", request->target.command[0]);
        if (!sampler_launch(control.sampler, launch, &targets, &error))
            return message_error(error);
    }
    SamplerEnd end = control_run(&control, &targets, &recording.sink, watchdog);
    return launch ? conclude_launch(request, &recording, &watchdog, launch, end)
                  : conclude(request, &recording, watchdog);
}

static int run(int argc, char **argv, bool prints_report)
{
    static const char default_path[] = DEFAULT_RECORDING;
    RecordRequest request = {.target = target_options_init()};
    g_auto(OneStep) step = one_step_init(&request.target);
    request.one_step = prints_report ? &step : NULL;
    request.target.output_path = default_path;
    parse_request(&request, argc, argv);
    request.has_default_path = request.target.output_path == default_path;
    int status = record(&request);
    target_options_clear(&request.target);
    return status;
}

int command_record(int argc, char **argv)
{
    return run(argc, argv, false);
}

int command_profile(int argc, char **argv)
{
    return run(argc, argv, true);
}
