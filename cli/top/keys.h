/* What each key does. */
#pragma once

#include "cli/top/browser.h"
#include "cli/top/screen/terminal.h"

/* The browser must have its listing. */
void keys_press(Browser *browser, KeyCode key);

void keys_print_help(Page *page);

/* The keys that matter most now, for the last row. */
void keys_print_hints(Page *page, const Browser *browser);
