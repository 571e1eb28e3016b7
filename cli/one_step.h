/* What `wallprof TARGET` adds to `record`: the report that it prints at the end, and where that goes. */
#pragma once

#include "base/out_file.h"
#include "cli/common/target_options.h"
#include "cli/common/view_choice.h"

typedef struct {
    TargetOptions *target;
    ViewChoice choice;
    Filter filter;
    const char *report_path; /* --report-to, or NULL */
    OutFile report;
    char *spare_folder; /* made for the recording, since the current one cannot be written; or NULL */
    char *spare_path;
    off_t output_offset; /* of standard output, before the command ran */
} OneStep;

OneStep one_step_init(TargetOptions *target);
void one_step_clear(OneStep *step);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OneStep, one_step_clear)

/* A child parser, whose input is a OneStep. */
extern const struct argp one_step_parser;

/* Before the recording starts: fails if the report could not be written, and may move the recording. */
bool one_step_prepare(OneStep *step, bool has_default_path, GError **error);

/* Returns the exit status. */
int one_step_report(OneStep *step, const Profile *profile);
