#include "cli/top/screen/terminal.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>

enum {
    ESCAPE_DELAY_MS = 50,
    SGR_FIRST_COLOUR = 30,
    BASIC_COLOURS = 8,
};

struct Terminal {
    SCREEN *screen;
    FILE *input;
    bool colour;
};

static bool is_in_foreground(void)
{
    pid_t group = tcgetpgrp(STDOUT_FILENO);
    return group < 0 || group == getpgrp();
}

bool terminal_is_available(void)
{
    const char *type = g_getenv("TERM") ?: "";
    return isatty(STDOUT_FILENO) && is_in_foreground() && *type && !g_str_equal(type, "dumb");
}

/* endwin is not safe in a handler, but the process is lost either way. */
static void restore_and_die(int signal)
{
    endwin(); /* NOLINT(bugprone-signal-handler) */
    raise(signal);
}

static void restore_on_crash(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND},
                      NULL);
    }
}

/* A server often lacks the description of a newer terminal, all of which speak the language of these. */
static SCREEN *open_screen(FILE *input)
{
    const char *const types[] = {g_getenv("TERM"), "xterm", "vt100"};
    SCREEN *screen = NULL;
    for (size_t i = 0; !screen && i < G_N_ELEMENTS(types); i++)
        screen = newterm(types[i], stdout, input);
    return screen;
}

Terminal *terminal_open(void)
{
    /* Standard input may be a launched command's. */
    FILE *input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!input)
        return NULL;
    g_autoptr(Terminal) terminal = g_new(Terminal, 1);
    *terminal = (Terminal){.screen = open_screen(input), .input = input};
    if (!terminal->screen || !tigetstr("cup"))
        return NULL;
    /* ncurses's own handler would suspend the process with threads of the target still stopped. */
    signal(SIGTSTP, SIG_DFL);
    restore_on_crash();
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    terminal->colour =
        !*(g_getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int colour = 1; terminal->colour && colour < BASIC_COLOURS; colour++)
        init_pair(colour, colour, -1);
    return g_steal_pointer(&terminal);
}

void terminal_leave(Terminal *terminal)
{
    if (terminal->screen && !isendwin())
        endwin();
}

void terminal_abandon(void)
{
    if (stdscr && !isendwin())
        endwin();
}

void terminal_close(Terminal *terminal)
{
    terminal_leave(terminal);
    g_clear_pointer(&terminal->screen, delscreen);
    if (terminal->input != stdin)
        fclose(terminal->input);
    g_free(terminal);
}

bool terminal_claim(Terminal *terminal)
{
    if (!is_in_foreground())
        return false;
    if (isendwin())
        refresh();
    struct winsize size;
    if (ioctl(fileno(terminal->input), TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        terminal_repaint();
    }
    return true;
}

Fd terminal_input(const Terminal *terminal)
{
    return fileno(terminal->input);
}

KeyCode terminal_read_key(void)
{
    wint_t key;
    int kind = get_wch(&key);
    return kind == ERR ? 0 : kind == KEY_CODE_YES ? -(int)key : (int)key;
}

int terminal_width(void)
{
    return getmaxx(stdscr);
}

int terminal_height(void)
{
    return getmaxy(stdscr);
}

bool terminal_has_unicode(void)
{
    return g_get_charset(NULL);
}

/* Reads one style, such as "\033[1;31m", and returns what follows it. */
static const char *read_style(const Terminal *terminal, const char *text, attr_t *style)
{
    static const attr_t by_number[] = {[1] = A_BOLD, [2] = A_DIM, [7] = A_REVERSE};
    char *end = (char *)text + 1;
    do {
        unsigned long number = strtoul(end + 1, &end, 10);
        if (number < G_N_ELEMENTS(by_number))
            *style = number ? *style | by_number[number] : A_NORMAL;
        else if (terminal->colour)
            *style = (*style & ~A_COLOR) | COLOR_PAIR(number - SGR_FIRST_COLOUR);
    } while (*end == ';');
    return *end ? end + 1 : end;
}

void terminal_draw(const Terminal *terminal, int row, const char *line, bool selected)
{
    if (row < 0 || row >= terminal_height())
        return;
    attr_t base = selected ? A_REVERSE : A_NORMAL, style = A_NORMAL;
    bool unicode = terminal_has_unicode();
    attrset(A_NORMAL);
    mvhline(row, 0, ' ' | base, terminal_width());
    for (int column = 0; *line;) {
        if (*line == '\033') {
            line = read_style(terminal, line, &style);
            continue;
        }
        wchar_t character = (wchar_t)g_utf8_get_char(line);
        line = g_utf8_next_char(line);
        if (wcwidth(character) < 0 || (!unicode && character > 0x7f))
            character = L'?';
        if ((column += wcwidth(character)) > terminal_width())
            break;
        attrset(selected ? base | (style & A_BOLD) : style);
        addnwstr(&character, 1);
    }
}

void terminal_flush(void)
{
    refresh();
}

void terminal_repaint(void)
{
    clearok(curscr, TRUE);
}
