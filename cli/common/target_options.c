#include "cli/common/target_options.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/error.h"
#include "cli/common/message.h"
#include "sampler/access/diagnosis.h"
#include "sampler/access/resource_limits.h"

#include <string.h>

enum {
    DEFAULT_RATE_HZ = 99,
    MAX_DURATION_S = 365 * 24 * 3600,
    /* So that a short recording on a slow machine has enough. */
    SAMPLES_BEFORE_DEFAULT_LIMIT = 1000,
};

/* A sanitizer makes wallprof several times slower. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static const double DEFAULT_MAX_CPU_PERCENT = 100;
static const double LASTING_MAX_CPU_PERCENT = 100;
#else
static const double DEFAULT_MAX_CPU_PERCENT = 10;
static const double LASTING_MAX_CPU_PERCENT = 2;
#endif

enum {
    KEY_STOP = 0x200,
    KEY_NO_PERF,
    KEY_NO_CHILDREN,
    KEY_DEBUGINFOD,
    KEY_NO_RUNTIMES,
    KEY_RISK_FREEZE,
    KEY_ARGS,
    KEY_MAX_CPU,
    KEY_NO_WAKERS,
    KEY_FOLLOW,
    KEY_CGROUP, /* these three in the order of CgroupKey */
    KEY_UNIT,
    KEY_CONTAINER,
};

static const char *const cgroup_options[] = {
    [CGROUP_BY_PATH] = "--cgroup", [CGROUP_BY_UNIT] = "--unit", [CGROUP_BY_CONTAINER] = "--container"};

static const char *const stop_modes[] = {
    [STOP_AUTO] = "auto", [STOP_ALWAYS] = "always", [STOP_NEVER] = "never"};

TargetOptions target_options_init(void)
{
    return (TargetOptions){
        .sampler = {.rate_hz = DEFAULT_RATE_HZ,
                    .use_perf = true,
                    .finds_wakers = true,
                    .follow_children = true},
        .pids = g_array_new(FALSE, FALSE, sizeof(pid_t)),
        .names = g_ptr_array_new(),
        .cgroups = g_array_new(FALSE, FALSE, sizeof(CgroupChoice)),
    };
}

void target_options_clear(TargetOptions *options)
{
    g_array_unref(options->pids);
    g_ptr_array_unref(options->names);
    g_array_unref(options->cgroups);
}

/* Spaces and newlines separate too, so that `-p "$(pidof nginx)"` works. */
static bool parse_pids(const char *text, GArray *pids)
{
    guint known = pids->len;
    g_auto(GStrv) words = g_strsplit_set(text, ", \n", -1);
    for (char **word = words; *word; word++) {
        guint64 number;
        if (**word == '\0')
            continue;
        if (!g_ascii_string_to_unsigned(*word, 10, 1, G_MAXINT, &number, NULL))
            return false;
        g_array_append_val(pids, (pid_t){number});
    }
    return pids->len > known;
}

/* With the numbers that follow, so that `-p $(pidof nginx)` works too. */
static void take_pids(const char *text, TargetOptions *options, struct argp_state *state)
{
    if (!parse_pids(text, options->pids))
        message_usage(state, "-p takes process numbers, not '%s' (for a name use -n)", text);
    if (state->next < state->argc && message_looks_like_pids(state->argv[state->next]))
        take_pids(state->argv[state->next++], options, state);
}

static StopMode parse_stop_mode(const char *text, const struct argp_state *state)
{
    for (StopMode mode = 0; mode < G_N_ELEMENTS(stop_modes); mode++)
        if (strcmp(text, stop_modes[mode]) == 0)
            return mode;
    message_usage(state, "--stop takes auto, always or never, not '%s'", text);
}

static bool names_processes(const TargetOptions *options)
{
    return options->pids->len > 0 || options->names->len > 0;
}

bool target_options_attaches(const TargetOptions *options)
{
    return options->whole_system || names_processes(options) || options->cgroups->len > 0;
}

static void settle_whole_system(TargetOptions *options, const struct argp_state *state)
{
    if (names_processes(options) || !options->sampler.follow_children)
        message_usage(state, "-a takes every process, so give no -p, -n or --no-children with it");
    if (!options->has_stop_mode)
        options->sampler.stop_mode = STOP_NEVER;
}

static error_t parse_process_option(int key, char *argument, struct argp_state *state)
{
    TargetOptions *options = state->input;
    switch (key) {
    case 'p':
        take_pids(argument, options, state);
        return 0;
    case 'n':
        g_ptr_array_add(options->names, argument);
        return 0;
    case 'a':
        options->whole_system = true;
        return 0;
    case KEY_NO_CHILDREN:
        options->sampler.follow_children = false;
        return 0;
    case ARGP_KEY_END:
        if (options->whole_system)
            settle_whole_system(options, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp process_parser = {
    .parser = parse_process_option,
    .options =
        (const struct argp_option[]){
            {.name = "pid", .key = 'p', .arg = "PID[,PID...]", .doc = "Attach to these processes"},
            {.name = "name", .key = 'n', .arg = "NAME", .doc = "Attach to every process with this name"},
            {.name = "all", .key = 'a', .doc = "The whole system, kernel threads included"},
            {.name = "no-children", .key = KEY_NO_CHILDREN, .doc = "Leave out child processes"},
            {0},
        },
};

static void check_service(const TargetOptions *options, const struct argp_state *state)
{
    if (options->follows && options->names->len == 0 && options->cgroups->len == 0)
        message_usage(state, "--follow waits for what -n, --cgroup, --unit or --container names; give one");
    if (options->follows && options->sampler.counters.count)
        message_usage(state, "-e cannot count in a process that comes later, so give no --follow with it");
    if (options->cgroups->len > 0 && (names_processes(options) || options->whole_system || options->command ||
                                      !options->sampler.follow_children))
        message_usage(
            state,
            "%s takes just what is in the cgroup, so give no -p, -n, -a, --no-children or command with it",
            cgroup_options[g_array_index(options->cgroups, CgroupChoice, 0).key]);
}

static error_t parse_service_option(int key, char *argument, struct argp_state *state)
{
    TargetOptions *options = state->input;
    switch (key) {
    case KEY_CGROUP:
    case KEY_UNIT:
    case KEY_CONTAINER:
        if (*argument == '\0')
            message_usage(state, "%s takes a name, not an empty word", cgroup_options[key - KEY_CGROUP]);
        g_array_append_val(options->cgroups, ((CgroupChoice){.key = key - KEY_CGROUP, .name = argument}));
        return 0;
    case KEY_FOLLOW:
        options->follows = true;
        return 0;
    case ARGP_KEY_END:
        check_service(options, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp service_parser = {
    .parser = parse_service_option,
    .options =
        (const struct argp_option[]){
            {.name = "cgroup",
             .key = KEY_CGROUP,
             .arg = "PATH",
             .doc = "Whatever is in this cgroup or below it, now or later"},
            {.name = "unit", .key = KEY_UNIT, .arg = "UNIT", .doc = "Whatever is in this systemd unit"},
            {.name = "container",
             .key = KEY_CONTAINER,
             .arg = "ID",
             .doc = "Whatever is in this container, or in a pod by its UID"},
            {.name = "follow",
             .key = KEY_FOLLOW,
             .doc = "Wait for the program of -n, or the cgroup, and pick up its restarts"},
            {0},
        },
};

static error_t parse_attach_option(int key, char *argument, struct argp_state *state)
{
    TargetOptions *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = options;
        return 0;
    case KEY_STOP:
        options->has_stop_mode = true;
        options->sampler.stop_mode = parse_stop_mode(argument, state);
        return 0;
    case KEY_NO_PERF:
        options->sampler.use_perf = false;
        return 0;
    case KEY_RISK_FREEZE:
        options->sampler.risks_freeze = true;
        return 0;
    case KEY_ARGS:
        options->sampler.records_arguments = true;
        return 0;
    case KEY_NO_RUNTIMES:
        options->sampler.ignores_runtimes = true;
        return 0;
    case KEY_DEBUGINFOD:
        options->sampler.use_debuginfod = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp attach_parser = {
    .parser = parse_attach_option,
    .children = (const struct argp_child[]){{.argp = &process_parser}, {.argp = &service_parser}, {0}},
    .options =
        (const struct argp_option[]){
            {.name = "stop",
             .key = KEY_STOP,
             .arg = "auto|always|never",
             .doc =
                 "When to stop a thread with ptrace. auto (default): only if nothing else gives its stack. "
                 "never (the default with -a): make no ptrace call. always: on every tick, which can "
                 "restart a call's timeout or cut a large transfer short"},
            {.name = "no-perf",
             .key = KEY_NO_PERF,
             .doc = "Do not use perf events; running threads are then stopped for their stacks"},
            {.name = "risk-freeze",
             .key = KEY_RISK_FREEZE,
             .doc =
                 "Read /proc/PID/syscall under a CPU quota on Linux 6.12 to 6.17, where that can freeze the "
                 "target for good. Only for a kernel that you know to be fixed"},
            {.name = "args",
             .key = KEY_ARGS,
             .doc = "Keep each process's command line, which may hold secrets"},
            {.name = "no-runtimes",
             .key = KEY_NO_RUNTIMES,
             .doc = "Do not read Python, PHP, Node or Java frames, waiting tasks, or PostgreSQL's own data"},
            {.name = "debuginfod",
             .key = KEY_DEBUGINFOD,
             .doc = "Fetch missing debug info from the servers in DEBUGINFOD_URLS"},
            {0},
        },
};

static uint32_t parse_rate(const char *text, const struct argp_state *state)
{
    guint64 rate_hz;
    if (!g_ascii_string_to_unsigned(text, 10, 1, SAMPLER_MAX_RATE_HZ, &rate_hz, NULL))
        message_usage(state, "-F takes a whole number from 1 to %d, not '%s'", SAMPLER_MAX_RATE_HZ, text);
    return (uint32_t)rate_hz;
}

static double parse_max_cpu(const char *text, const struct argp_state *state)
{
    char *end;
    double percent = g_ascii_strtod(text, &end);
    if ((*end && strcmp(end, "%") != 0) || !(percent >= 0.1 && percent <= 100))
        message_usage(state, "--max-cpu takes a percentage of one CPU, from 0.1 to 100, not '%s'", text);
    return percent;
}

static void settle_max_cpu(TargetOptions *options)
{
    if (options->has_rate || options->sampler.max_cpu_percent)
        return;
    options->sampler.max_cpu_percent =
        options->is_lasting ? LASTING_MAX_CPU_PERCENT : DEFAULT_MAX_CPU_PERCENT;
    options->sampler.free_samples = SAMPLES_BEFORE_DEFAULT_LIMIT;
}

uint64_t target_options_parse_seconds(const char *option, const char *text, const struct argp_state *state)
{
    uint64_t ns;
    if (!duration_parse(text, &ns) || ns < NS_PER_MS || ns > MAX_DURATION_S * NS_PER_S)
        message_usage(state, "%s takes " DURATION_FORMS ", from 1 ms up to a year, not '%s'", option, text);
    return ns;
}

static void parse_events(const char *names, CounterChoice *choice)
{
    g_autoptr(GError) error = NULL;
    if (!counter_choice_add(choice, names, &error))
        _Exit(message_error(error)); /* as message_usage does */
}

static void check_target(const TargetOptions *options, const struct argp_state *state)
{
    if (names_processes(options) && options->command)
        message_usage(state, "give either -p or -n, or a command ('%s'), not both", options->command[0]);
    if (!target_options_attaches(options) && !options->command)
        message_usage(state, "nothing to profile: give -p PID, -n NAME, -a or -- COMMAND");
}

static error_t parse_timed_option(int key, char *argument, struct argp_state *state)
{
    TargetOptions *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        return 0;
    case 'o':
        options->output_path = argument;
        return 0;
    case 'e':
        parse_events(argument, &options->sampler.counters);
        return 0;
    case 'F':
        options->sampler.rate_hz = parse_rate(argument, state);
        options->has_rate = true;
        return 0;
    case KEY_NO_WAKERS:
        options->sampler.finds_wakers = false;
        return 0;
    case KEY_MAX_CPU:
        options->sampler.max_cpu_percent = parse_max_cpu(argument, state);
        return 0;
    case 'd':
        options->sampler.duration_ns = target_options_parse_seconds("-d", argument, state);
        return 0;
    case ARGP_KEY_ARG:
        if (!state->quoted)
            message_refuse_bare_pid(state, argument);
        options->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        if (options->sampler.counters.count && !options->sampler.use_perf)
            message_usage(state, "-e needs perf events, so give no --no-perf with it");
        settle_max_cpu(options);
        options->sampler.awaits_daemons = options->sampler.duration_ns || options->is_lasting;
        if (!options->is_optional)
            check_target(options, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp timed_parser = {
    .parser = parse_timed_option,
    .children = (const struct argp_child[]){{.argp = &attach_parser}, {0}},
    .options =
        (const struct argp_option[]){
            {.name = "output",
             .key = 'o',
             .arg = "FILE",
             .doc = "Record the run here; an existing file becomes FILE.old"},
            {.name = "frequency",
             .key = 'F',
             .arg = "HZ",
             .doc = "Samples of each thread per second (default: 99)"},
            {.name = "max-cpu",
             .key = KEY_MAX_CPU,
             .arg = "PERCENT",
             .doc = "Sample less often rather than use more of one CPU than this (default: 10; 2 for watch; "
                    "no limit with -F)"},
            {.name = "no-wakers",
             .key = KEY_NO_WAKERS,
             .doc = "Do not use a tracepoint to find out who ends the waits that have no holder"},
            {.name = "event",
             .key = 'e',
             .arg = "EVENT[,EVENT...]",
             .doc = "Also count these, with their stacks: page-faults, major-faults, context-switches, "
                    "cpu-migrations, cycles, instructions, cache-misses, branch-misses..."},
            {.name = "duration",
             .key = 'd',
             .arg = "DURATION",
             .doc =
                 "Record for this long, as in 30, 500ms or 5m, instead of until Ctrl-C or the target's exit"},
            {0},
        },
};

const struct argp unsampled_parser = {
    .parser = parse_timed_option,
    .children = (const struct argp_child[]){{.argp = &process_parser}, {0}},
    .options =
        (const struct argp_option[]){
            {.name = "duration",
             .key = 'd',
             .arg = "DURATION",
             .doc = "End after this long, instead of at Ctrl-C or the target's exit"},
            {0},
        },
};

static bool resolve_cgroups(const TargetOptions *options, Targets *targets, GString *description,
                            GError **error)
{
    targets->cgroups = cgroup_set_new();
    for (guint i = 0; i < options->cgroups->len; i++) {
        CgroupChoice choice = g_array_index(options->cgroups, CgroupChoice, i);
        g_string_append_printf(description, " %s %s", cgroup_options[choice.key], choice.name);
        if (!cgroup_set_add(targets->cgroups, choice, options->follows, error))
            return false;
    }
    return targets_add_members(targets, error);
}

bool target_options_resolve(const TargetOptions *options, Targets *targets, GError **error)
{
    g_autofree char *proc_problem = diagnose_proc();
    if (proc_problem)
        return error_fail(error, "%s", proc_problem);
    if (!resource_limits_check(error))
        return false;
    targets->whole_system = options->whole_system;
    targets->followed_names = options->follows && options->names->len > 0 ? options->names : NULL;
    g_autoptr(GString) description = g_string_new(options->whole_system ? "-a" : NULL);
    if (options->command)
        g_string_append_printf(description, options->whole_system ? " -- %s" : "%s", options->command[0]);
    for (guint i = 0; i < options->pids->len; i++) {
        pid_t pid = g_array_index(options->pids, pid_t, i);
        g_string_append_printf(description, " -p %d", pid);
        if (!targets_add_pid(targets, pid, error))
            return false;
    }
    for (guint i = 0; i < options->names->len; i++) {
        const char *name = options->names->pdata[i];
        g_string_append_printf(description, " -n %s", name);
        if (!targets_add_name(targets, name, error))
            return false;
    }
    if (options->cgroups->len > 0 && !resolve_cgroups(options, targets, description, error))
        return false;
    targets->description =
        g_strconcat(g_strchug(description->str), options->follows ? " --follow" : "", NULL);
    if (targets->pids->len == 0 && (options->follows || (targets->cgroups && options->sampler.rate_hz)))
        message_print("%s has no process yet; waiting for one", targets->description);
    return true;
}
