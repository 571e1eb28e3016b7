/* The latest lines that a launched command has written, newest first. */
#include "base/fd.h"
#include "base/text.h"
#include "cli/top/panes.h"

#include <unistd.h>

enum {
    TAIL_SIZE = 16 * 1024
};

static char *read_tail(const char *path)
{
    g_auto(Fd) fd = fd_open("%s", path);
    char *text = g_malloc0(TAIL_SIZE + 1);
    off_t end = lseek(fd, 0, SEEK_END);
    ssize_t size = pread(fd, text, TAIL_SIZE, MAX(end - TAIL_SIZE, 0));
    for (ssize_t i = 0; i < size; i++)
        if (text[i] == '\0' || text[i] == '\t')
            text[i] = ' ';
    return text;
}

void output_pane_list(Listing *listing)
{
    Page *page = &listing->body->page;
    g_autofree char *path = text_printable(listing->outlook.output_path);
    page_line(page, BOLD "Newest first." PLAIN " All of it is in %s", path);
    listing->fixed_lines = page->lines;
    g_autofree char *tail = read_tail(listing->outlook.output_path);
    g_auto(GStrv) lines = g_strsplit_set(tail, "\r\n", -1);
    for (guint i = g_strv_length(lines); i-- > 0;) {
        g_autofree char *line = text_printable(lines[i]);
        if (*line && listing_matches(listing, line))
            page_paragraph(page, "%s", line);
    }
}
