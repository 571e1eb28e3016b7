#include "cli/top/listing.h"

#include <string.h>

enum {
    MAX_ENTRIES = 2000
};

static void entry_clear(gpointer entry)
{
    g_free(((Entry *)entry)->key);
}

Listing *listing_new(Outlook outlook)
{
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){
        .outlook = outlook,
        .body = sheet_new(outlook.width),
        .details = sheet_new(outlook.width),
        .entries = g_array_new(FALSE, FALSE, sizeof(Entry)),
    };
    g_array_set_clear_func(listing->entries, entry_clear);
    return listing;
}

void listing_close(Listing *listing)
{
    if (listing->left_out)
        page_line(&listing->body->page, DIM "and %u more (/ searches them)", listing->left_out);
    if (!listing->entries->len && *listing->outlook.search)
        page_line(&listing->body->page, "Nothing here matches the search (Esc ends it).");
    sheet_close(listing->body);
    sheet_close(listing->details);
}

void listing_free(Listing *listing)
{
    sheet_free(listing->body);
    sheet_free(listing->details);
    g_array_unref(listing->entries);
    g_free(listing);
}

bool listing_has_room(Listing *listing)
{
    listing->left_out += listing->entries->len >= MAX_ENTRIES;
    return listing->entries->len < MAX_ENTRIES;
}

bool listing_begin_entry(Listing *listing, const char *key, bool expanded_at_first)
{
    Entry entry = {
        .key = g_strdup(key),
        .first_line = listing->body->page.lines,
        .expanded = expanded_at_first != g_hash_table_contains(listing->outlook.toggled, key),
    };
    g_array_append_val(listing->entries, entry);
    return entry.expanded;
}

Page *listing_end_entry(Listing *listing)
{
    Entry *entry = &g_array_index(listing->entries, Entry, listing->entries->len - 1);
    entry->end_line = listing->body->page.lines;
    return g_strcmp0(entry->key, listing->outlook.opened) == 0 ? &listing->details->page : NULL;
}

bool listing_matches(const Listing *listing, const char *text)
{
    return strcasestr(text, listing->outlook.search) != NULL;
}
