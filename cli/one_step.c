#include "cli/one_step.h"

#include "base/fd.h"
#include "cli/common/fatal.h"
#include "cli/common/filters.h"
#include "cli/common/message.h"
#include "cli/common/show.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPTION_REPORT_TO = 0x100,
};

OneStep one_step_init(TargetOptions *target)
{
    return (OneStep){.target = target, .choice = view_choice_init()};
}

void one_step_clear(OneStep *step)
{
    if (step->spare_folder)
        rmdir(step->spare_folder); /* only if nothing was recorded */
    g_free(step->spare_folder);
    g_free(step->spare_path);
    out_file_clear(&step->report);
    filter_clear(&step->filter);
    view_choice_clear(&step->choice);
}

static bool is_same_output(const char *a, const char *b)
{
    return g_str_equal(a, b) || (out_file_is_standard(a) && out_file_is_standard(b)) ||
           (g_file_test(a, G_FILE_TEST_IS_REGULAR) && out_file_is(a, b));
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    OneStep *step = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &step->choice;
        state->child_inputs[1] = &step->filter;
        return 0;
    case OPTION_REPORT_TO:
        step->report_path = argument;
        return 0;
    case ARGP_KEY_END:
        if (step->report_path && is_same_output(step->report_path, step->target->output_path))
            message_usage(state, "the recording goes to %s, so give --report-to another file",
                          step->report_path);
        if (!step->report_path && out_file_is_standard(step->target->output_path))
            step->report_path = "/dev/stderr";
        /* As for `stacks`: scripts rely on this summary's totals having the idle threads. */
        if (step->filter.idle == IDLE_HIDE && step->choice.view == view_find("summary"))
            step->filter.idle = IDLE_FOLD;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp one_step_parser = {
    .parser = parse_option,
    .children =
        (const struct argp_child[]){{.argp = &view_choice_parser}, {.argp = &filters_parser_for_target}, {0}},
    .options =
        (const struct argp_option[]){
            {"report-to", OPTION_REPORT_TO, "FILE", .doc = "Print the report here, not on standard output"},
            {0},
        },
};

static bool open_report(OneStep *step, GError **error)
{
    const char *path =
        step->report_path && !out_file_is_standard(step->report_path) ? step->report_path : NULL;
    return out_file_open_for(&step->report, path, "give --report-to another path", error);
}

/* access() would tell root that it may write in /proc. */
static bool is_folder_closed(void)
{
    char probe[] = ".wallprof-XXXXXX";
    g_auto(Fd) fd = g_mkstemp(probe);
    if (fd < 0)
        return errno == EACCES || errno == EPERM || errno == EROFS || errno == ENOENT;
    unlink(probe);
    return false;
}

/* Where that fails too, the writer explains what is wrong with the usual place. */
static void move_recording(OneStep *step)
{
    if (!(step->spare_folder = g_dir_make_tmp("wallprof-XXXXXX", NULL)))
        return;
    step->target->output_path = step->spare_path =
        g_build_filename(step->spare_folder, DEFAULT_RECORDING, NULL);
    message_print("this folder cannot be written, so the recording goes to %s", step->spare_path);
}

bool one_step_prepare(OneStep *step, bool has_default_path, GError **error)
{
    if (!open_report(step, error))
        return false;
    if (step->report.draft) { /* it would lie in the user's folder for the whole run */
        out_file_clear(&step->report);
        step->report = (OutFile){0};
    }
    if (has_default_path && is_folder_closed())
        move_recording(step);
    step->output_offset = lseek(STDOUT_FILENO, 0, SEEK_CUR);
    return true;
}

/* A file shows whether the command has written to it. A pipe does not. */
static void warn_of_shared_output(const OneStep *step)
{
    struct stat output, errors;
    if (!step->target->command || step->report_path || fstat(STDOUT_FILENO, &output) != 0)
        return;
    /* After 2>&1, the warning would itself spoil the output. */
    if (fstat(STDERR_FILENO, &errors) == 0 && errors.st_dev == output.st_dev &&
        errors.st_ino == output.st_ino)
        return;
    bool is_pipe = S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode);
    if (is_pipe || (S_ISREG(output.st_mode) && lseek(STDOUT_FILENO, 0, SEEK_CUR) != step->output_offset))
        message_print("the report follows %s output of %s in the same %s; --report-to FILE keeps them apart",
                      is_pipe ? "any" : "the", step->target->command[0], is_pipe ? "pipe" : "file");
}

int one_step_report(OneStep *step, const Profile *profile)
{
    g_autoptr(GError) error = NULL;
    g_auto(FatalDraft) draft = fatal_discard_draft(&step->report);
    if (!step->report.stream && !open_report(step, &error))
        return message_error(error);
    warn_of_shared_output(step);
    step->choice.options.recording_path = step->target->output_path;
    show_view(step->report.stream, profile, &step->filter, &step->choice);
    if (step->report.stream == stdout)
        return message_finish_output(EXIT_SUCCESS);
    return out_file_commit(&step->report, &error) ? EXIT_SUCCESS : message_error(error);
}
