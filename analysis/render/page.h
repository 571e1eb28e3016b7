/* Lines of text for a person to read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* Styles for the text given to a page, which drops them unless it has colour. Text from a profile cannot hold
 * an escape character, so it cannot be mistaken for one. */
#define BOLD "\033[1m"
#define DIM "\033[2m"
#define RED "\033[1;31m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"

typedef struct {
    FILE *out; /* NULL to count lines only */
    int width; /* in columns; lay out for this many */
    bool cuts; /* a longer line is cut; else it is written whole */
    bool colour;
    int lines;     /* written so far */
    int last_line; /* unless 0, the lines after this one are dropped */
} Page;

/* An empty page with the same layout, which only counts lines. */
Page page_trial(const Page *page);

/* Writes one line. */
void page_line(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void page_blank(Page *page);

/* Writes one line and never cuts it. A command is of no use in part, so the terminal is left to wrap it. */
void page_command(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes a sentence, broken at spaces to fit the width. */
void page_paragraph(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void page_indented_paragraph(Page *page, int indent, const char *text);

/* How many columns it takes, styles apart. */
int text_columns(const char *text);

/* On a page that cuts, a copy that fits `columns`, with "..." in place of the middle. Else a whole copy. The
 * text must have no styles. */
char *page_fit(const Page *page, const char *text, int columns);
