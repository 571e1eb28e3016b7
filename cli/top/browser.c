#include "cli/top/browser.h"

#include "analysis/render/words.h"
#include "base/text.h"
#include "cli/common/show.h"
#include "recording/writer.h"

#include <sys/stat.h>

Browser browser_init(Filter filter)
{
    Browser browser = {.filter = filter, .search = g_string_new(NULL)};
    for (Place *place = browser.places; place < browser.places + PANE_COUNT; place++)
        place->toggled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return browser;
}

static void drop_profile(Browser *browser)
{
    browser_relist(browser);
    g_clear_pointer(&browser->findings, findings_free);
    g_clear_pointer(&browser->query, query_free);
    g_clear_pointer(&browser->profile, profile_free);
    g_clear_pointer(&browser->window, segment_ring_free);
}

void browser_clear(Browser *browser)
{
    drop_profile(browser);
    filter_clear(&browser->filter);
    for (Place *place = browser->places; place < browser->places + PANE_COUNT; place++) {
        g_hash_table_unref(place->toggled);
        g_free(place->selected);
    }
    g_string_free(browser->search, TRUE);
    g_free(browser->message);
    g_free(browser->ending);
}

void browser_show_profile(Browser *browser, Profile *profile)
{
    drop_profile(browser);
    browser->profile = profile;
    browser_requery(browser);
}

void browser_show_window(Browser *browser, SegmentRing *window)
{
    drop_profile(browser);
    Profile *profile = show_profile_new(&browser->filter, true);
    segment_ring_play(window, profile_sink(profile));
    browser_show_profile(browser, profile);
    browser->window = window;
}

bool browser_is_held(const Browser *browser)
{
    return browser->profile && (browser->paused || browser->mode == MODE_DETAILS);
}

bool browser_has_time(const Browser *browser)
{
    return browser->query && browser->query->threads->len > 0;
}

bool browser_has_pane(const Browser *browser, guint pane)
{
    return pane < PANE_COUNT && (!panes[pane].needs_command || browser->output_path);
}

void browser_requery(Browser *browser)
{
    browser_relist(browser);
    g_clear_pointer(&browser->findings, findings_free);
    g_clear_pointer(&browser->query, query_free);
    if (browser->profile)
        browser->query = query_new(browser->profile, &browser->filter);
    if (browser->query)
        browser->findings = findings_of(browser->query);
}

void browser_relist(Browser *browser)
{
    g_clear_pointer(&browser->listing, listing_free);
}

static const Entry *entry_at(const Listing *listing, guint index)
{
    return &g_array_index(listing->entries, Entry, index);
}

static void follow_selection(Place *place, const Listing *listing)
{
    if (!place->selected)
        place->cursor = 0;
    for (guint i = 0; place->selected && i < listing->entries->len; i++)
        if (g_str_equal(entry_at(listing, i)->key, place->selected))
            place->cursor = i;
    place->cursor = MIN(place->cursor, MAX(listing->entries->len, 1) - 1);
}

const Listing *browser_listing(Browser *browser, int width, bool unicode)
{
    if (browser->listing && browser->listing->outlook.width == width)
        return browser->listing;
    browser_relist(browser);
    Place *place = &browser->places[browser->pane];
    browser->listing = listing_new((Outlook){
        .query = browser->query,
        .width = width,
        .unicode = unicode,
        .search = browser->search->str,
        .order = place->order,
        .toggled = place->toggled,
        .opened = browser->mode == MODE_DETAILS ? place->selected : NULL,
        .output_path = browser->output_path,
    });
    if (browser_has_time(browser) || panes[browser->pane].needs_command)
        panes[browser->pane].list(browser->listing);
    listing_close(browser->listing);
    follow_selection(place, browser->listing);
    return browser->listing;
}

const Entry *browser_selection(const Browser *browser)
{
    const Listing *listing = browser->listing;
    return listing->entries->len ? entry_at(listing, browser->places[browser->pane].cursor) : NULL;
}

void browser_move(Browser *browser, int steps)
{
    Place *place = &browser->places[browser->pane];
    int last = (int)browser->listing->entries->len - 1;
    if (last < 0) {
        place->scroll = CLAMP(place->scroll + steps, 0, BROWSER_FAR);
        return;
    }
    place->cursor = CLAMP((int)place->cursor + steps, 0, last);
    g_free(place->selected);
    place->selected = g_strdup(browser_selection(browser)->key);
}

void browser_tell(Browser *browser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(browser->message);
    browser->message = text_printable(text);
}

static char *unused_path(void)
{
    for (guint number = 1;; number++) {
        g_autofree char *path = g_strdup_printf("wallprof-%u.data", number);
        if (lstat(path, &(struct stat){0}) != 0)
            return g_steal_pointer(&path);
    }
}

void browser_save(Browser *browser)
{
    if (!browser->window) {
        browser_tell(browser, "%s", browser->path ? "This is a recording already." : "Nothing to save yet.");
        return;
    }
    g_autofree char *path = unused_path();
    g_autoptr(GError) error = NULL;
    g_autoptr(Writer) writer = writer_new(path, &error);
    if (writer)
        segment_ring_play(browser->window, writer_sink(writer));
    if (writer && writer_finish(writer, &error))
        browser_tell(browser, "Saved these %s. Next: wallprof report %s",
                     duration_text(range_length(browser->query->range)).text, path);
    else
        browser_tell(browser, "%s", error->message);
}
