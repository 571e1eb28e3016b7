#include "cli/common/message.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/common/completion.h"
#include "cli/common/option_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void message_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(text);
    fprintf(stderr, "wallprof: %s\n", printable);
}

int message_error(const GError *error)
{
    message_print("%s", error->message);
    switch (error->domain == WALLPROF_ERROR ? error->code : ERROR_FAILED) {
    case ERROR_USAGE:
        return EXIT_USAGE;
    case ERROR_NO_COMMAND:
        return 127;
    case ERROR_NOT_EXECUTABLE:
        return 126;
    default:
        return EXIT_FAILURE;
    }
}

void message_usage(const struct argp_state *state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    message_print("%s; see `%s --help`", text, state->argv[0]);
    _Exit(EXIT_USAGE); /* no scope guard has run, which exit() would have LeakSanitizer report */
}

bool message_looks_like_pids(const char *word)
{
    return g_ascii_isdigit(*word) && !word[strspn(word, "0123456789, \n")];
}

void message_refuse_bare_pid(const struct argp_state *state, const char *word)
{
    if (message_looks_like_pids(word))
        message_usage(state, "to name a process by its PID, put -p before it: -p %s", word);
}

/* argp's own errors take two lines, and turning them off turns off its --help too. */
static error_t parse_common_option(int key, G_GNUC_UNUSED char *argument, struct argp_state *state)
{
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->input;
        return 0;
    case 'h':
        argp_help(state->root_argp, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK, state->argv[0]);
        exit(message_finish_output(EXIT_SUCCESS));
    case 'V':
        puts("wallprof " WALLPROF_VERSION);
        exit(message_finish_output(EXIT_SUCCESS));
    case ARGP_KEY_ERROR: {
        const char *last = state->argv[CLAMP(state->next - 1, 1, state->argc - 1)];
        g_autoptr(GPtrArray) options = option_list(state->root_argp);
        if (state->next == state->argc && option_find_with_value(options, last))
            message_usage(state, "%s needs a value", last);
        if ((last[0] != '-' || g_str_equal(last, "--")) && state->next < state->argc)
            last = state->argv[state->next];
        if (option_find_with_value(options, "-p") && state->next < state->argc)
            message_refuse_bare_pid(state, state->argv[state->next]);
        message_usage(state, "%s '%s'", last[0] == '-' ? "unknown option" : "unexpected argument", last);
    }
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

void message_parse_arguments(const struct argp *parser, int argc, char **argv, void *input)
{
    static const struct argp_option options[] = {
        {.name = "help", .key = 'h', .doc = "Show this help", .group = -1},
        {.name = "version", .key = 'V', .doc = "Show the version", .group = -1},
        {0},
    };
    const struct argp_child children[] = {{.argp = parser}, {0}};
    const struct argp common = {.options = options, .parser = parse_common_option, .children = children};
    if (argc > 2 && g_str_equal(argv[1], COMPLETION_FLAG)) {
        completion_print(&common, parser->args_doc ?: "", argv + 2);
        exit(message_finish_output(EXIT_SUCCESS));
    }
    argp_parse(&common, argc, argv, ARGP_IN_ORDER | ARGP_NO_ERRS | ARGP_NO_HELP, NULL, input);
}

int message_finish_output(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    message_print("cannot write to standard output: %s; check where it is redirected", g_strerror(errno));
    return EXIT_FAILURE;
}
