/* `wallprof stacks`: every thread, now. */
#include "base/error.h"
#include "cli/common/command.h"
#include "cli/common/control.h"
#include "cli/common/message.h"
#include "cli/common/show.h"
#include "cli/common/target_options.h"

typedef struct {
    TargetOptions *target;
    ShowOptions show;
} StacksRequest;

static error_t parse_option(int key, G_GNUC_UNUSED char *argument, struct argp_state *state)
{
    StacksRequest *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = request->target;
        state->child_inputs[1] = &request->show;
        return 0;
    case ARGP_KEY_END:
        if (!target_options_attaches(request->target))
            message_usage(state, "which process? Give -p PID, -n NAME or -a");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .parser = parse_option,
    .children = (const struct argp_child[]){{.argp = &attach_parser}, {.argp = &show_parser}, {0}},
    .args_doc = "-p PID[,PID...]\n-n NAME\n-a",
    .doc = "Show what every thread is doing now: its stack, what it waits for, who holds that, and any "
           "deadlock.\v"
           "Examples:\n"
           "  wallprof stacks -p 7052\n"
           "  wallprof stacks -n postgres --json",
};

static bool await_process(const TargetOptions *options, Targets *targets, GError **error)
{
    while (options->follows && targets->pids->len == 0) {
        g_usleep(G_USEC_PER_SEC / 10);
        if (targets->cgroups && !targets_add_members(targets, error))
            return false;
        for (guint i = 0; i < options->names->len; i++)
            if (!targets_add_name(targets, options->names->pdata[i], error))
                return false;
    }
    return targets->pids->len > 0 || !targets->cgroups ||
           error_fail(error, "%s has no process; --follow waits for one", targets->description);
}

int command_stacks(int argc, char **argv)
{
    g_auto(TargetOptions) options = target_options_init();
    StacksRequest request = {.target = &options};
    message_parse_arguments(&parser, argc, argv, &request);
    g_auto(Filter) owned = request.show.filter;
    options.sampler.rate_hz = 0;

    g_autoptr(GError) error = NULL;
    g_auto(Targets) targets = targets_init();
    if (!target_options_resolve(&options, &targets, &error) || !await_process(&options, &targets, &error))
        return message_error(error);
    g_autoptr(Profile) profile = show_profile_new(&request.show.filter, !request.show.json);
    g_auto(Control) control = control_open(&options.sampler);
    g_autoptr(Watchdog) watchdog = watchdog_start(NULL);
    watchdog_expect_end(watchdog, 0);
    control_run(&control, &targets, profile_sink(profile), watchdog);
    watchdog_expect_end(watchdog, UINT64_MAX); /* a pager may take its time */
    return show_stacks(profile, request.show);
}
