/* The terminal, through ncurses. */
#pragma once

#include "base/fd.h"

#include <stdbool.h>

typedef struct Terminal Terminal;

/* A character, or one of ncurses's KEY_ codes negated. */
typedef int KeyCode;

/* Whether standard output is a terminal that this job may take over. */
bool terminal_is_available(void);

/* NULL if no description of a usable terminal can be found. From here on, a crash restores it too. */
Terminal *terminal_open(void);
void terminal_close(Terminal *terminal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Terminal, terminal_close)

/* Gives it back to the shell. */
void terminal_leave(Terminal *terminal);

/* Takes it again after terminal_leave and follows its size. False while the job is in the background. */
bool terminal_claim(Terminal *terminal);

Fd terminal_input(const Terminal *terminal);

/* 0 if none is waiting. */
KeyCode terminal_read_key(void);

int terminal_width(void);
int terminal_height(void);
bool terminal_has_unicode(void);

/* Replaces a row with a line of a Sheet. */
void terminal_draw(const Terminal *terminal, int row, const char *line, bool selected);
void terminal_flush(void);

/* For when something else has written to it. */
void terminal_repaint(void);

/* Gives the screen back, if any terminal is open, for a process that is about to die. */
void terminal_abandon(void);
