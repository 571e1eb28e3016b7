/* A page that is kept in memory, so that the screen can show what the renderers of `report` write. */
#pragma once

#include "analysis/render/page.h"

/* More styles, for the screen alone. */
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define MAGENTA "\033[35m"
#define REVERSE "\033[7m"

typedef struct {
    Page page;
    char *text;
    size_t size;
    char **lines; /* `page.lines` of them, once it is closed */
} Sheet;

Sheet *sheet_new(int width);
void sheet_free(Sheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sheet, sheet_free)

/* Ends the writing. */
void sheet_close(Sheet *sheet);
