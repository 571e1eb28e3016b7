#include "cli/top/screen/sheet.h"

#include <stdlib.h>

enum {
    LEAST_WIDTH = 40 /* a narrower screen shows the start of each line */
};

Sheet *sheet_new(int width)
{
    Sheet *sheet = g_new0(Sheet, 1);
    sheet->page = (Page){.width = MAX(width, LEAST_WIDTH), .cuts = true, .colour = true};
    sheet->page.out = open_memstream(&sheet->text, &sheet->size);
    g_assert(sheet->page.out);
    return sheet;
}

void sheet_close(Sheet *sheet)
{
    g_clear_pointer(&sheet->page.out, fclose);
    g_autoptr(GString) text = g_string_new(sheet->text);
    g_string_replace(text, "(--idle show)", "(i shows them)", 0);
    sheet->lines = g_strsplit(text->str, "\n", -1);
}

void sheet_free(Sheet *sheet)
{
    g_clear_pointer(&sheet->page.out, fclose);
    g_strfreev(sheet->lines);
    free(sheet->text);
    g_free(sheet);
}
