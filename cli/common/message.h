/* Messages to the user, on standard error, one line each. Text from a target is made printable here. */
#pragma once

#include <argp.h>
#include <glib.h>
#include <stdbool.h>

enum {
    EXIT_USAGE = 2
};

void message_print(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the error and returns the exit status that goes with it. */
int message_error(const GError *error);

/* Prints one line that ends by pointing to the command's --help, and exits with EXIT_USAGE. */
_Noreturn void message_usage(const struct argp_state *state, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether the word is digits, or a list of them as -p takes. */
bool message_looks_like_pids(const char *word);

/* A usage error that tells of -p, if the word looks like a PID. Else it returns. */
void message_refuse_bare_pid(const struct argp_state *state, const char *word);

/* argp_parse in order, with --help and --version, and one-line errors. */
void message_parse_arguments(const struct argp *parser, int argc, char **argv, void *input);

/* Flushes standard output and returns `status`, or reports a failed write and returns EXIT_FAILURE. */
int message_finish_output(int status);
