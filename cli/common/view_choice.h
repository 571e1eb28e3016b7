/* The options that say which view to print, and how. */
#pragma once

#include "analysis/render/views/views.h"

#include <argp.h>

typedef struct {
    const View *view;
    ViewOptions options;
    bool json;
    GPtrArray *source_directories; /* holds those of `options` */
} ViewChoice;

ViewChoice view_choice_init(void);
void view_choice_clear(ViewChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ViewChoice, view_choice_clear)

/* A child parser, whose input is a ViewChoice. */
extern const struct argp view_choice_parser;
