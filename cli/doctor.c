#include "cli/common/command.h"
#include "cli/common/message.h"
#include "sampler/access/diagnosis.h"
#include "sampler/doctor/checks.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NAME_WIDTH = 18
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    if (key != 'p')
        return ARGP_ERR_UNKNOWN;
    guint64 pid;
    if (!g_ascii_string_to_unsigned(argument, 10, 1, INT_MAX, &pid, NULL))
        message_usage(state, "-p needs one process ID, not '%s'", argument);
    *(pid_t *)state->input = (pid_t)pid;
    return 0;
}

static void print_detail(const char *label, int length, const char *text)
{
    printf("%*s  %.*s\n", NAME_WIDTH + 4, label, length, text);
}

/* `earlier` names a check that failed for the same reason, or is NULL. */
static void print_failure(const Check *check, const char *problem, const char *earlier)
{
    printf("NO  %-*s  %s\n", NAME_WIDTH, check->name, check->without);
    if (earlier) {
        g_autofree char *reference = g_strconcat("the same as for ", earlier, NULL);
        print_detail("why:", -1, reference);
        return;
    }
    const char *fix = strstr(problem, "; ");
    print_detail("why:", fix ? (int)(fix - problem) : -1, problem);
    if (fix)
        print_detail("fix:", -1, fix + strlen("; "));
}

/* Returns whether everything essential works. */
static bool run_checks(pid_t tid)
{
    g_autoptr(GHashTable) first_with_problem = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool usable = true;
    for (const Check *check = checks; check->name; check++) {
        g_autofree char *problem = check_run(check, tid);
        if (!problem) {
            printf("ok  %-*s  %s\n", NAME_WIDTH, check->name, check->gives);
            continue;
        }
        const char *earlier = g_hash_table_lookup(first_with_problem, problem);
        print_failure(check, problem, earlier);
        if (!earlier)
            g_hash_table_insert(first_with_problem, g_steal_pointer(&problem), (char *)check->name);
        usable &= !check->essential;
    }
    return usable;
}

static void print_verdict(pid_t pid, bool usable)
{
    if (pid)
        printf("\nwallprof %s profile process %d%s.\n", usable ? "can" : "cannot", pid,
               usable ? "" : " until the first problem is fixed");
    else if (usable)
        puts("\nwallprof can profile here. To check one process: wallprof doctor -p PID");
    else
        puts("\nwallprof cannot attach to a running process until the first problem is fixed.");
}

int command_doctor(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {.name = "pid", .key = 'p', .arg = "PID", .doc = "Check this process, without stopping it"},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .doc = "Show what works here, what is lost without the rest, and how to fix it. Changes nothing."
               "\vThe exit status is 1 if PID cannot be profiled.\n\n"
               "Examples:\n"
               "  wallprof doctor\n"
               "  wallprof doctor -p 7052",
    };
    pid_t pid = 0;
    message_parse_arguments(&parser, argc, argv, &pid);

    g_autofree char *proc_problem = diagnose_proc();
    if (proc_problem) {
        message_print("%s", proc_problem);
        return EXIT_FAILURE;
    }
    g_autoptr(GError) error = NULL;
    pid_t tid = pid ? check_choose_thread(pid, &error) : getpid();
    if (error)
        return message_error(error);

    signal(SIGCHLD, SIG_DFL); /* if inherited as ignored, the checks' exit statuses would be lost */
    bool usable = run_checks(tid);
    print_verdict(pid, usable);
    return message_finish_output(usable || !pid ? EXIT_SUCCESS : EXIT_FAILURE);
}
