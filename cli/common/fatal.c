#include "cli/common/fatal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Global, since a signal handler takes no context. */
static struct {
    void (*restore_terminal)(void);
    const char *out_of_memory;
    const OutFile *output;
} fatal;

/* This must not allocate. */
static void explain(const char *text)
{
    fatal.restore_terminal();
    if (fatal.output && fatal.output->draft)
        unlink(fatal.output->draft);
    fprintf(stderr, "wallprof: %s\n", text);
}

static void handle_error(const char *domain, G_GNUC_UNUSED GLogLevelFlags level, const char *text,
                         G_GNUC_UNUSED gpointer data)
{
    bool lacks_memory = strstr(text, "failed to allocate") || strstr(text, "out of memory");
    const char *known = strstr(text, "creating thread")
                            ? "cannot start a thread; raise `ulimit -u`, or the cgroup's pids.max"
                        : lacks_memory ? fatal.out_of_memory
                                       : NULL;
    explain(known ?: text);
    /* Errors without a domain are our own. Any other of GLib's is a bug, and goes on to dump core. */
    if (known || !domain)
        _Exit(EXIT_FAILURE);
}

/* With no memory left to format its error in, GLib calls abort() directly. So does GSlice. */
static void handle_abort(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (errno == ENOMEM && info->si_pid == getpid()) {
        explain(fatal.out_of_memory);
        _Exit(EXIT_FAILURE);
    }
    fatal.restore_terminal();
    raise(number);
}

void fatal_explain_errors(void (*restore_terminal)(void))
{
    fatal.restore_terminal = restore_terminal;
    fatal.out_of_memory = "out of memory; raise `ulimit -v`, or free some";
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, handle_error, NULL);
    g_log_set_handler(NULL, G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, handle_error, NULL);
    struct sigaction old;
    if (sigaction(SIGABRT, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(SIGABRT,
                  &(struct sigaction){.sa_sigaction = handle_abort, .sa_flags = SA_SIGINFO | SA_RESETHAND},
                  NULL);
}

void fatal_advise_shorter_range(void)
{
    fatal.out_of_memory =
        "out of memory; choose a shorter range with --from and --to, or raise `ulimit -v -d`";
}

FatalDraft fatal_discard_draft(OutFile *file)
{
    fatal.output = file;
    return file;
}

void fatal_draft_clear(G_GNUC_UNUSED FatalDraft *draft)
{
    fatal.output = NULL;
}
