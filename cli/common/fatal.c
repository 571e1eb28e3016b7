#include "cli/common/fatal.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Global, since a signal handler takes no context. */
static struct {
    void (*restore_terminal)(void);
    const char *out_of_memory;
    const OutFile *output;
    Writer *_Atomic writer;
} fatal;

/* This must not allocate. */
static void explain(const char *text)
{
    fatal.restore_terminal();
    if (fatal.output && fatal.output->draft)
        unlink(fatal.output->draft);
    fprintf(stderr, "wallprof: %s\n", text);
}

_Noreturn static void exit_for_lack_of_memory(void)
{
    /* Two threads can run out at once. */
    static atomic_flag is_exiting = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&is_exiting)) {
        sleep(2);
        _Exit(EXIT_FAILURE);
    }
    Writer *writer = fatal.writer;
    bool has_recording = writer && writer_size(writer) > 0;
    if (has_recording)
        writer_end_for_lack_of_memory(writer);
    explain(has_recording ? "out of memory, so the recording ends here; raise `ulimit -v`, or free some"
                          : fatal.out_of_memory);
    _Exit(EXIT_FAILURE);
}

static void handle_error(const char *domain, G_GNUC_UNUSED GLogLevelFlags level, const char *text,
                         G_GNUC_UNUSED gpointer data)
{
    if (strstr(text, "failed to allocate") || strstr(text, "out of memory"))
        exit_for_lack_of_memory();
    explain(text);
    /* Errors without a domain are our own. Any other of GLib's is a bug, and goes on to dump core. */
    if (!domain)
        _Exit(EXIT_FAILURE);
}

/* With no memory left to format its error in, GLib calls abort() directly. So does GSlice. */
static void handle_abort(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (errno == ENOMEM && info->si_pid == getpid())
        exit_for_lack_of_memory();
    fatal.restore_terminal();
    signal(number, SIG_DFL);
    raise(number);
}

/* Some libraries use what malloc returns without a look, and GLib can overflow the stack (own_thread.h). */
static void handle_fault(int number, G_GNUC_UNUSED siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (errno == ENOMEM && mmap(NULL, 16 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        exit_for_lack_of_memory();
    fatal.restore_terminal();
    signal(number, SIG_DFL);
    raise(number);
}

/* Unless a sanitizer has it. */
static void catch_signal(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK},
                  NULL);
}

void fatal_explain_errors(void (*restore_terminal)(void))
{
    fatal.restore_terminal = restore_terminal;
    fatal.out_of_memory = "out of memory; raise `ulimit -v`, or free some";
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, handle_error, NULL);
    g_log_set_handler(NULL, G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, handle_error, NULL);
    catch_signal(SIGABRT, handle_abort);
    catch_signal(SIGSEGV, handle_fault);
}

void fatal_advise_shorter_range(void)
{
    fatal.out_of_memory =
        "out of memory; choose a shorter range with --from and --to, or raise `ulimit -v -d`";
}

void fatal_set_writer(Writer *writer)
{
    fatal.writer = writer;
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
