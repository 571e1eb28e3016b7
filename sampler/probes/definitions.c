#include "sampler/probes/definitions.h"

#include "base/clock.h"
#include "sampler/perf/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define GROUP_PREFIX "wallprof_"

enum {
    SWEEP_PAUSE_US = 5000,
    SWEEP_ATTEMPTS = 20000,
};

struct Definitions {
    Fd tracefs;
    Fd commands; /* every run that has definitions holds a shared lock on it */
    char group[32];
    pid_t sweeper;
    Fd lifeline; /* the sweeper acts when this closes */
};

static bool send_command(Fd commands, const char *command)
{
    return write(commands, command, strlen(command)) >= 0;
}

/* False if one of them is still in use. */
static bool remove_groups(Fd tracefs, Fd commands, const char *group_prefix)
{
    g_autofree char *listing = tracefs_read(tracefs, "dynamic_events");
    bool removed_all = true;
    for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
        if (!g_str_has_prefix(line, "p:") || !g_str_has_prefix(line + strlen("p:"), group_prefix))
            continue;
        line[0] = '-';
        line[strcspn(line, " ")] = '\0';
        removed_all &= send_command(commands, line) || errno != EBUSY;
    }
    return removed_all;
}

/* It leaves our session and our name behind, to be spared by whatever kills wallprof. */
static _Noreturn void run_sweeper(const Definitions *definitions, Fd lifeline)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "probe-sweeper");

    Fd kept[] = {lifeline, definitions->tracefs, definitions->commands};
    const Fd count = G_N_ELEMENTS(kept);
    for (Fd i = 0; i < count; i++)
        kept[i] = fcntl(kept[i], F_DUPFD, count);
    for (Fd i = 0; i < count; i++)
        kept[i] = dup2(kept[i], i);
    fd_close_from(count);

    char byte;
    TEMP_FAILURE_RETRY(read(kept[0], &byte, 1));
    /* The kernel is still closing the events of the killed process. */
    for (int i = 0; i < SWEEP_ATTEMPTS && !remove_groups(kept[1], kept[2], definitions->group); i++)
        g_usleep(SWEEP_PAUSE_US);
    _exit(0);
}

static bool start_sweeper(Definitions *definitions)
{
    Fd ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    g_auto(Fd) theirs = ends[0];
    g_auto(Fd) ours = ends[1];
    definitions->sweeper = fork();
    if (definitions->sweeper == 0)
        run_sweeper(definitions, theirs);
    if (definitions->sweeper < 0)
        return false;
    definitions->lifeline = fd_steal(&ours);
    return true;
}

Definitions *definitions_new(Fd tracefs)
{
    /* O_TRUNC would remove everybody's probes. */
    g_auto(Fd) commands = openat(tracefs, "dynamic_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (commands < 0)
        return NULL;
    if (flock(commands, LOCK_EX | LOCK_NB) == 0)
        remove_groups(tracefs, commands, GROUP_PREFIX);
    flock(commands, LOCK_SH);

    Definitions definitions = {.tracefs = tracefs, .commands = commands};
    /* Another PID namespace may have the same PID. */
    g_snprintf(definitions.group, sizeof definitions.group, GROUP_PREFIX "%d_%08" PRIx32, getpid(),
               (uint32_t)clock_now_ns());
    if (!start_sweeper(&definitions))
        return NULL;
    fd_steal(&commands);
    return g_memdup2(&definitions, sizeof definitions);
}

void definitions_free(Definitions *definitions)
{
    if (!definitions)
        return;
    remove_groups(definitions->tracefs, definitions->commands, definitions->group);
    fd_close(&definitions->lifeline);
    waitpid(definitions->sweeper, NULL, 0);
    fd_close(&definitions->commands);
    g_free(definitions);
}

bool definitions_add(Definitions *definitions, const char *event, const char *arguments)
{
    g_autofree char *command = g_strdup_printf("p:%s/%s %s", definitions->group, event, arguments);
    return send_command(definitions->commands, command);
}

uint64_t definitions_event_id(const Definitions *definitions, const char *event)
{
    return tracefs_event_id(definitions->tracefs, definitions->group, event);
}
