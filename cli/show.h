/* Prints a profile on standard output. Each returns the exit status. */
#pragma once

#include "analysis/render/views.h"

enum {
    SHOW_FILE_WIDTH = 110, /* nothing is cut in a file or a pipe; this only ends chains of callers */
};

/* Standard output, with the terminal's width and colour if it is one. */
Page show_page(void);

int show_view(const Profile *profile, const Filter *filter, const View *view, const ViewOptions *options,
              bool json);

/* `recording_path` is NULL if no file was kept. */
int show_summary(const Profile *profile, const char *recording_path, bool json, bool show_idle);

/* Every thread as of its last sample. */
int show_stacks(const Profile *profile, bool json, bool show_idle);
