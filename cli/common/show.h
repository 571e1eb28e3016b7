/* Prints a profile on standard output. Each returns the exit status. */
#pragma once

#include "analysis/render/views/views.h"

#include <argp.h>

enum {
    SHOW_FILE_WIDTH = 110, /* nothing is cut in a file or a pipe; this only ends chains of callers */
};

typedef struct {
    bool json;
    Filter filter; /* only --idle, --rules and --native */
} ShowOptions;

/* --json, --idle, --rules and --native, as a child parser whose input is a ShowOptions. */
extern const struct argp show_parser;

/* An empty profile. What is for people hides an interpreter's own frames unless --native is given. JSON and
 * other programs' formats keep them. */
Profile *show_profile_new(const Filter *filter, bool for_people);

/* Standard output, with the terminal's width and colour if it is one. */
Page show_page(void);

int show_view(const Profile *profile, const Filter *filter, const View *view, const ViewOptions *options,
              bool json);

/* `recording_path` is NULL if no file was kept. */
int show_summary(const Profile *profile, const char *recording_path, ShowOptions show);

/* Every thread as of its last sample. */
int show_stacks(const Profile *profile, ShowOptions show);
