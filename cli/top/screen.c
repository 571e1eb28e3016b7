#include "cli/top/screen.h"

#include "analysis/render/findings_print.h"
#include "analysis/render/heading.h"
#include "analysis/render/remarks.h"
#include "analysis/render/words.h"
#include "cli/top/keys.h"

enum {
    FINDINGS_PART = 6 /* of the screen's height */
};

/* The rows from `top` up to, but not including, `bottom` are still free. */
typedef struct {
    const Terminal *terminal;
    int top;
    int bottom;
} Area;

static void draw_lines(Area *area, const Sheet *sheet, int first, int end, int selected)
{
    for (int line = first; line < end && area->top < area->bottom; line++)
        terminal_draw(area->terminal, area->top++, sheet->lines[line], line == selected);
}

static void print_tabs(Page *page, const Browser *browser)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; browser_has_pane(browser, i); i++)
        g_string_append_printf(text, "%s %u %s " PLAIN, i == browser->pane ? REVERSE : "", i + 1,
                               panes[i].name);
    const char *order = panes[browser->pane].orders[browser->places[browser->pane].order];
    if (order)
        g_string_append_printf(text, DIM " by %s" PLAIN, order);
    if (browser->filter.idle == IDLE_SHOW)
        g_string_append(text, DIM " idle too" PLAIN);
    if (browser->profile && browser->profile->notes->len)
        g_string_append_printf(text, YELLOW " %s (n)" PLAIN,
                               count_text(browser->profile->notes->len, "note").text);
    const char *state = browser->path              ? "recording"
                        : browser_is_held(browser) ? RED "paused"
                        : browser->ending          ? RED "ended"
                                                   : GREEN "live";
    page_line(page, "%s%*s%s", text->str, MAX(page->width - text_columns(text->str) - text_columns(state), 1),
              "", state);
}

static bool shows_pane(const Browser *browser)
{
    return browser->mode != MODE_DETAILS && browser->mode != MODE_NOTES && browser->mode != MODE_HELP;
}

static void draw_head(Area *area, const Browser *browser)
{
    g_autoptr(Sheet) head = sheet_new(terminal_width());
    Page *page = &head->page;
    print_tabs(page, browser);
    if (browser->ending)
        page_line(page, RED "%s", browser->ending);
    if (browser->profile)
        early_end_print(page, browser->profile);
    if (browser_has_time(browser)) {
        heading_print(page, browser->query);
        if (!findings_settle_cpu(browser->findings))
            run_queue_print(page, browser->query);
        findings_head_print(page, browser->findings, area->bottom / FINDINGS_PART);
    } else {
        page_line(page, "%s", browser->profile ? "No time was sampled." : "Sampling the first second...");
    }
    if (!shows_pane(browser) || !browser->listing->fixed_lines)
        page_blank(page);
    if (browser_has_time(browser) && shows_pane(browser) && panes[browser->pane].shows_threads)
        threads_pane_print_busiest(page, &browser->listing->outlook, area->bottom * 3 / 10);
    sheet_close(head);
    draw_lines(area, head, 0, MIN(page->lines, MAX(area->bottom * 2 / 3, 1)), -1);
}

static void draw_foot(Area *area, const Browser *browser)
{
    g_autoptr(Sheet) foot = sheet_new(terminal_width());
    keys_print_hints(&foot->page, browser);
    sheet_close(foot);
    Area rows = {area->terminal, MAX(area->bottom - foot->page.lines, 0), area->bottom};
    area->bottom = rows.top;
    draw_lines(&rows, foot, 0, foot->page.lines, -1);
}

/* Scrolls as little as shows the whole selection, or at least its start. */
static void draw_listing(Area *area, Browser *browser)
{
    const Listing *listing = browser->listing;
    int fixed = listing->fixed_lines, lines = listing->body->page.lines;
    draw_lines(area, listing->body, 0, fixed, -1);
    int rows = browser->page_rows = area->bottom - area->top;
    Place *place = &browser->places[browser->pane];
    const Entry *entry = browser_selection(browser);
    if (entry) {
        bool is_last = place->cursor > 0 && place->cursor + 1 == listing->entries->len;
        int least = place->cursor ? (is_last ? lines : entry->end_line) - fixed - rows : 0;
        place->scroll = MIN(MAX(place->scroll, least), place->cursor ? entry->first_line - fixed : 0);
    }
    place->scroll = CLAMP(place->scroll, 0, MAX(lines - fixed - rows, 0));
    draw_lines(area, listing->body, fixed + place->scroll, lines, entry ? entry->first_line : -1);
}

static void draw_page(Area *area, Browser *browser)
{
    g_autoptr(Sheet) own = sheet_new(terminal_width());
    if (browser->mode == MODE_HELP)
        keys_print_help(&own->page);
    if (browser->mode == MODE_NOTES && browser_has_time(browser))
        quality_print(&own->page, browser->query);
    if (browser->mode == MODE_NOTES && browser->profile)
        notes_print(&own->page, browser->profile);
    sheet_close(own);

    const Sheet *sheet = browser->mode == MODE_DETAILS ? browser->listing->details : own;
    browser->page_rows = area->bottom - area->top;
    browser->page_scroll = CLAMP(browser->page_scroll, 0, MAX(sheet->page.lines - browser->page_rows, 0));
    draw_lines(area, sheet, browser->page_scroll, sheet->page.lines, -1);
}

void screen_draw(const Terminal *terminal, Browser *browser)
{
    browser_listing(browser, terminal_width(), terminal_has_unicode());
    Area area = {terminal, 0, terminal_height()};
    draw_foot(&area, browser);
    draw_head(&area, browser);
    if (shows_pane(browser))
        draw_listing(&area, browser);
    else
        draw_page(&area, browser);
    while (area.top < area.bottom)
        terminal_draw(terminal, area.top++, "", false);
    terminal_flush();
}
