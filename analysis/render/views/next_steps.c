#include "analysis/render/views/next_steps.h"

#include "analysis/render/views/views.h"
#include "base/text.h"

void next_steps_print(Page *page, const char *path, const char *event)
{
    if (!path) {
        page_command(page, DIM "Next: add -o FILE, then run `wallprof report FILE`");
        return;
    }
    g_autofree char *quoted = text_shell_word(path);
    g_autofree char *printable = text_printable(quoted);
    g_autoptr(GString) text = g_string_new("Next: wallprof report");
    if (!g_str_equal(path, DEFAULT_RECORDING))
        g_string_append_printf(text, " %s", printable);
    if (event)
        g_string_append_printf(text, " --event %s", event);
    g_string_append_printf(text, " --view %s", views[1].name);
    for (const View *view = views + 2; view->name; view++) {
        if (text_columns(text->str) + text_columns(", or ") + text_columns(view->name) > page->width)
            break;
        g_string_append_printf(text, "%s%s", view == views + 2 ? ", or " : ", ", view->name);
    }
    page_command(page, DIM "%s", text->str);
}
