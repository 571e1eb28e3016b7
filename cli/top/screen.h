/* Lays the browser out on the terminal. */
#pragma once

#include "cli/top/browser.h"
#include "cli/top/screen/terminal.h"

void screen_draw(const Terminal *terminal, Browser *browser);
