#include "cli/top/keys.h"

#include "base/text.h"

#define NCURSES_NOMACROS
#include <curses.h>

#define CONTROL(letter) ((letter)&0x1f)

enum {
    ESCAPE = 0x1b,
    DELETE = 0x7f,
    MAX_SEARCH = 200,
    MAX_CODES = 3,
};

typedef struct {
    KeyCode codes[MAX_CODES];
    int amount;
    void (*act)(Browser *browser, int amount);
    const char *name; /* NULL if the row before explains it too */
    const char *help;
    const char *hint; /* for the last row; empty for none */
} KeyBinding;

static void set_mode(Browser *browser, int mode)
{
    browser->mode = browser->mode == (Mode)mode ? MODE_LIST : (Mode)mode;
    browser->page_scroll = 0;
    browser_relist(browser);
}

static void step(Browser *browser, int steps)
{
    if (browser->mode == MODE_LIST)
        browser_move(browser, steps);
    else
        browser->page_scroll = CLAMP(browser->page_scroll + steps, 0, BROWSER_FAR);
}

static void turn_page(Browser *browser, int direction)
{
    const Listing *listing = browser->listing;
    int rows = browser->page_rows;
    if (browser->mode == MODE_LIST && listing->entries->len)
        rows = rows * (int)listing->entries->len / listing->body->page.lines;
    step(browser, direction * MAX(rows, 1));
}

static void choose_pane(Browser *browser, int pane)
{
    if (!browser_has_pane(browser, pane))
        return;
    browser->pane = pane;
    set_mode(browser, MODE_LIST);
}

static void cycle_panes(Browser *browser, int direction)
{
    guint pane = browser->pane;
    do
        pane = (pane + PANE_COUNT + direction) % PANE_COUNT;
    while (!browser_has_pane(browser, pane));
    choose_pane(browser, (int)pane);
}

static void expand(Browser *browser, int wanted)
{
    const Entry *entry = browser_selection(browser);
    if (browser->mode != MODE_LIST || !entry || entry->expanded == wanted)
        return;
    GHashTable *toggled = browser->places[browser->pane].toggled;
    if (!g_hash_table_remove(toggled, entry->key))
        g_hash_table_add(toggled, g_strdup(entry->key));
    browser_move(browser, 0);
    browser_relist(browser);
}

static void open_entry(Browser *browser, G_GNUC_UNUSED int amount)
{
    if (!browser_selection(browser))
        return;
    browser_move(browser, 0);
    set_mode(browser, MODE_DETAILS);
}

static void start_from_top(Browser *browser)
{
    Place *place = &browser->places[browser->pane];
    g_clear_pointer(&place->selected, g_free);
    place->scroll = 0;
    browser_relist(browser);
}

static void go_back(Browser *browser, G_GNUC_UNUSED int amount)
{
    if (browser->mode == MODE_LIST || browser->mode == MODE_SEARCH)
        g_string_truncate(browser->search, 0);
    set_mode(browser, MODE_LIST);
}

static void cycle_orders(Browser *browser, G_GNUC_UNUSED int amount)
{
    const char *const *orders = panes[browser->pane].orders;
    guint *order = &browser->places[browser->pane].order;
    if (!orders[0]) {
        browser_tell(browser,
                     "This is always sorted by time. The functions and the threads have other orders.");
        return;
    }
    *order = orders[*order + 1] ? *order + 1 : 0;
    start_from_top(browser);
}

static void toggle_pause(Browser *browser, G_GNUC_UNUSED int amount)
{
    browser->paused = !browser->paused && !browser->path;
}

static void toggle_idle(Browser *browser, G_GNUC_UNUSED int amount)
{
    browser->filter.idle = browser->filter.idle == IDLE_SHOW ? IDLE_FOLD : IDLE_SHOW;
    browser->mode = MODE_LIST;
    browser_requery(browser);
}

static void save(Browser *browser, G_GNUC_UNUSED int amount)
{
    browser_save(browser);
}

static void repaint(G_GNUC_UNUSED Browser *browser, G_GNUC_UNUSED int amount)
{
    terminal_repaint();
}

static void quit(Browser *browser, G_GNUC_UNUSED int amount)
{
    set_mode(browser, browser->mode != MODE_LIST ? MODE_LIST : browser->command ? MODE_LEAVING : MODE_DONE);
}

static const KeyBinding keys[] = {
    {{'?', 'h', -KEY_F(1)}, MODE_HELP, set_mode, "?", "show these keys", "help"},
    {{'q'}, 0, quit, "q", "close this page, or quit", "quit"},
    {{'\n', '\r', -KEY_ENTER}, 0, open_entry, "Enter", "open the row's stacks, and its holder's", "open"},
    {{'\t'}, 1, cycle_panes, "Tab", "go to the next pane; a number goes straight to one", "pane"},
    {{-KEY_BTAB}, -1, .act = cycle_panes},
    {{-KEY_UP, 'k'}, -1, step, "Up Down", "move; also k and j, PgUp and PgDn, Home and End", ""},
    {{-KEY_DOWN, 'j'}, 1, .act = step},
    {{-KEY_PPAGE}, -1, .act = turn_page},
    {{-KEY_NPAGE}, 1, .act = turn_page},
    {{-KEY_HOME, 'g'}, -BROWSER_FAR, .act = step},
    {{-KEY_END, 'G'}, BROWSER_FAR, .act = step},
    {{-KEY_RIGHT, '+'}, true, expand, "Right Left", "expand or collapse a wait, or a call in the tree", ""},
    {{-KEY_LEFT, '-'}, false, .act = expand},
    {{'/'}, MODE_SEARCH, set_mode, "/", "show only the rows that hold some text", "search"},
    {{ESCAPE}, 0, go_back, "Esc", "close this page, or end the search", ""},
    {{'p', ' '}, 0, toggle_pause, "p", "pause the screen; sampling goes on", "pause"},
    {{'i'}, 0, toggle_idle, "i", "show or fold threads that only wait for work", "idle"},
    {{'w'}, 0, save, "w", "write what is shown to a new file, wallprof-N.data", "save"},
    {{'s'}, 0, cycle_orders, "s", "sort the functions or the threads another way", "sort"},
    {{'n'}, MODE_NOTES, set_mode, "n", "show the notes, and how far the numbers can be trusted", ""},
    {{CONTROL('L')}, 0, repaint, "Ctrl-L", "draw the screen again", ""},
};

static void type_into_search(Browser *browser, KeyCode key)
{
    GString *search = browser->search;
    if (key == '\n' || key == '\r' || key == -KEY_ENTER || key == -KEY_UP || key == -KEY_DOWN)
        browser->mode = MODE_LIST;
    else if (key == ESCAPE)
        go_back(browser, 0);
    else if ((key == -KEY_BACKSPACE || key == DELETE || key == '\b') && search->len)
        g_string_truncate(search, g_utf8_prev_char(search->str + search->len) - search->str);
    else if (key > 0 && g_unichar_isprint(key) && search->len < MAX_SEARCH)
        g_string_append_unichar(search, key);
    start_from_top(browser);
}

static void answer_leaving(Browser *browser, KeyCode key)
{
    browser->ends_command = key == 't';
    browser->mode = key == 't' || key == 'q' ? MODE_DONE : MODE_LIST;
}

static const KeyBinding *find_key(KeyCode code)
{
    for (const KeyBinding *key = keys; key < keys + G_N_ELEMENTS(keys); key++)
        for (size_t i = 0; i < MAX_CODES; i++)
            if (key->codes[i] == code)
                return key;
    return NULL;
}

void keys_press(Browser *browser, KeyCode key)
{
    g_clear_pointer(&browser->message, g_free);
    const KeyBinding *known = find_key(key);
    if (browser->mode == MODE_SEARCH)
        type_into_search(browser, key);
    else if (browser->mode == MODE_LEAVING)
        answer_leaving(browser, key);
    else if (key >= '1' && key <= '9')
        choose_pane(browser, key - '1');
    else if (known)
        known->act(browser, known->amount);
}

void keys_print_help(Page *page)
{
    for (const KeyBinding *key = keys; key < keys + G_N_ELEMENTS(keys); key++)
        if (key->name)
            page_line(page, BOLD "%11s" PLAIN "  %s", key->name, key->help);
    page_blank(page);
    page_paragraph(page,
                   "run is time on a CPU, rdy is time runnable but waiting for one, and blk is time blocked. "
                   "self is the time in a function itself; total adds all that it calls. History goes from "
                   "the oldest on the left to the newest on the right.");
}

static void print_key_hints(Page *page)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const KeyBinding *key = keys; key < keys + G_N_ELEMENTS(keys); key++)
        if (key->name && *key->hint &&
            text_columns(text->str) + text_columns(key->name) + text_columns(key->hint) < page->width)
            g_string_append_printf(text, BOLD "%s" PLAIN " %s  ", key->name, key->hint);
    page_line(page, "%s", text->str);
}

void keys_print_hints(Page *page, const Browser *browser)
{
    g_autofree char *search = text_printable(browser->search->str);
    if (browser->message)
        page_paragraph(page, "%s", browser->message);
    else if (browser->mode == MODE_SEARCH)
        page_line(page, "Search: %s" REVERSE " " PLAIN DIM "  Enter keeps it, Esc ends it", search);
    else if (browser->mode == MODE_LEAVING)
        page_line(page,
                  RED "The command still runs." PLAIN " q leaves it running, t terminates it, Esc stays");
    else if (browser->mode != MODE_LIST)
        page_line(page, BOLD "Esc" PLAIN " back  " BOLD "Up Down" PLAIN " scroll");
    else if (*search)
        page_line(page, "Only rows with " BOLD "%s" PLAIN " (Esc shows all)", search);
    else
        print_key_hints(page);
}
