#include "base/own_thread.h"
#include "cli/common/command.h"
#include "cli/common/completion.h"
#include "cli/common/fatal.h"
#include "cli/common/message.h"
#include "cli/top/screen/terminal.h"

#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *name;
    const char *usage;
    const char *summary;
    int (*run)(int argc, char **argv);
} Subcommand;

static const Subcommand commands[] = {
    {"record", "TARGET", "write a recording", command_record},
    {"report", "[FILE]", "say where a recording's time went", command_report},
    {"export", "[FILE] --format FORMAT", "convert a recording for another viewer", command_export},
    {"diff", "BEFORE AFTER", "say what grew and shrank between two recordings", command_diff},
    {"stacks", "-p PID", "show what every thread is doing now", command_stacks},
    {"top", "TARGET | FILE", "watch it live, or browse a recording", command_top},
    {"watch", "TARGET", "keep the last hour, and save each stall", command_watch},
    {"count", "PROBE... TARGET", "count calls of functions and system calls", command_count},
    {"doctor", "[-p PID]", "check what works here, and how to fix the rest", command_doctor},
};

static void print_help(FILE *stream)
{
    fputs("wallprof shows where a program's wall-clock time goes: computing, waiting for a\n"
          "CPU, or blocked, and then on what and because of whom.\n\n",
          stream);
    fprintf(stream, "  wallprof %-29s  %s\n", "TARGET", "record, then print the summary");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *usage = g_strjoin(" ", commands[i].name, commands[i].usage, NULL);
        fprintf(stream, "  wallprof %-29s  %s\n", usage, commands[i].summary);
    }
    fputs("\nTARGET is -p PID[,PID...], -n NAME [--follow], --unit UNIT, --container ID,\n"
          "--cgroup PATH, -a (whole system) or -- COMMAND [ARG...].\n"
          "`wallprof COMMAND --help` lists a command's options; `wallprof TARGET` takes\n"
          "those of `record` and `report`, and --report-to FILE.\n"
          "`man wallprof` has them all.\n\n"
          "Examples:\n"
          "  wallprof -n redis-server -d 10\n"
          "  wallprof -- make -j2\n"
          "  wallprof stacks -p 7052\n",
          stream);
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp(argv[0], commands[i].name) == 0) {
            g_autofree char *full_name = g_strconcat("wallprof ", argv[0], NULL);
            argv[0] = full_name;
            return commands[i].run(argc, argv);
        }
    }
    message_print("unknown command '%s'; to profile a program use `wallprof -- %s`, or see `wallprof --help`",
                  argv[0], argv[0]);
    return EXIT_USAGE;
}

/* The first word is a command's name. After that, the command completes its own arguments. */
static int complete(int argc, char **argv)
{
    if (argc > 2) {
        argv[0] = argv[1];
        argv[1] = COMPLETION_FLAG;
        return run_command(argc, argv);
    }
    completion_begin_words("");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        completion_offer(commands[i].name, commands[i].summary);
    return message_finish_output(EXIT_SUCCESS);
}

/* Else a socket or a recording would take a closed stream's number, and get our messages. Reads and writes
 * still fail with EBADF, and a command still finds the stream closed. */
static void reserve_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    g_auto(SignalStack) signal_stack;
    signal_stack_use(&signal_stack);
    reserve_closed_streams();
    /* Only the character set: numbers keep their point in every locale. */
    setlocale(LC_CTYPE, "");
    fatal_explain_errors(terminal_abandon);
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_help(stdout);
        return message_finish_output(EXIT_SUCCESS);
    }
    if (argc > 2 && strcmp(argv[1], COMPLETION_FLAG) == 0 && argv[2][0] != '-')
        return complete(argc - 1, argv + 1);
    if (argv[1][0] != '-' && !message_looks_like_pids(argv[1]))
        return run_command(argc - 1, argv + 1);
    argv[0] = "wallprof";
    return command_profile(argc, argv);
}
