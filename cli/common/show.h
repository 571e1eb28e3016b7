/* Prints a profile. Those that take no stream use standard output, and return the exit status. */
#pragma once

#include "cli/common/view_choice.h"

enum {
    SHOW_FILE_WIDTH = 110, /* nothing is cut in a file or a pipe; this only ends chains of callers */
};

typedef struct {
    bool json;
    Filter filter;
} ShowOptions;

/* --json, --idle, --rules and --native, as a child parser whose input is a ShowOptions. */
extern const struct argp show_parser;

/* An empty profile. What is for people hides an interpreter's own frames unless --native is given. JSON and
 * other programs' formats keep them. */
Profile *show_profile_new(const Filter *filter, bool for_people);

/* Standard output, with the terminal's width and colour if it is one. */
Page show_page(void);
Page show_page_on(FILE *out);

void show_view(FILE *out, const Profile *profile, const Filter *filter, const ViewChoice *choice);

/* `recording_path` is NULL if no file was kept. */
int show_summary(const Profile *profile, const char *recording_path, ShowOptions show);

/* Every thread as of its last sample. */
int show_stacks(const Profile *profile, ShowOptions show);
