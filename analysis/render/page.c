#include "analysis/render/page.h"

#include <string.h>

#define ELLIPSIS "..."
enum {
    ELLIPSIS_COLUMNS = sizeof ELLIPSIS - 1,
    LEAST_FIT = 12,
};

static bool is_style(const char *text)
{
    return *text == '\033';
}

/* Steps over one character or style. */
static const char *next_piece(const char *text)
{
    return is_style(text) ? strchr(text, 'm') + 1 : g_utf8_next_char(text);
}

static int piece_columns(const char *text)
{
    gunichar character = g_utf8_get_char(text);
    if (is_style(text) || g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

int text_columns(const char *text)
{
    int columns = 0;
    for (; *text; text = next_piece(text))
        columns += piece_columns(text);
    return columns;
}

/* The end of the longest start of `text` that fits. */
static const char *end_of_columns(const char *text, int columns)
{
    for (; *text && (columns -= piece_columns(text)) >= 0; text = next_piece(text))
        ;
    return text;
}

Page page_trial(const Page *page)
{
    return (Page){.width = page->width, .cuts = page->cuts};
}

static void write_line(Page *page, const char *text, const char *end, const char *suffix)
{
    if (page->last_line && page->lines >= page->last_line)
        return;
    page->lines++;
    if (!page->out)
        return;
    bool styled = false;
    for (const char *next; text < end; text = next) {
        next = next_piece(text);
        styled |= is_style(text);
        if (page->colour || !is_style(text))
            fwrite(text, 1, next - text, page->out);
    }
    fprintf(page->out, "%s%s\n", suffix, styled && page->colour ? PLAIN : "");
}

void page_line(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strchomp(text);
    if (page->cuts && text_columns(text) > page->width)
        write_line(page, text, end_of_columns(text, page->width - ELLIPSIS_COLUMNS), ELLIPSIS);
    else
        write_line(page, text, strchr(text, '\0'), "");
}

void page_blank(Page *page)
{
    page_line(page, "%s", "");
}

void page_command(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write_line(page, text, strchr(text, '\0'), "");
    if (page->cuts)
        page->lines += (text_columns(text) - 1) / page->width;
}

void page_paragraph(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    page_indented_paragraph(page, 0, text);
}

void page_indented_paragraph(Page *page, int indent, const char *text)
{
    for (const char *line = text; *line;) {
        const char *end = end_of_columns(line, page->width - indent);
        if (*end)
            end = memrchr(line, ' ', end - line + 1) ?: strchrnul(end, ' ');
        if (page->out)
            fprintf(page->out, "%*s", indent, "");
        write_line(page, line, end, "");
        line = end + strspn(end, " ");
    }
}

char *page_fit(const Page *page, const char *text, int columns)
{
    columns = MAX(columns, LEAST_FIT);
    int excess = text_columns(text) - columns;
    if (!page->cuts || excess <= 0)
        return g_strdup(text);
    /* The end of a path or a qualified name tells more than its start. */
    const char *cut = end_of_columns(text, (columns - ELLIPSIS_COLUMNS) / 3);
    const char *tail = cut;
    for (excess += ELLIPSIS_COLUMNS; excess > 0 && *tail; tail = next_piece(tail))
        excess -= piece_columns(tail);
    return g_strdup_printf("%.*s" ELLIPSIS "%s", (int)(cut - text), text, tail);
}
