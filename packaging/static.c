/* What `make static` puts in place of library functions that need files of the machine it runs on. The
 * linker's --wrap sends the calls here. */
#include <curses.h>
#include <glib.h>
#include <langinfo.h>
#include <locale.h>

void *load_nothing(const char *name, int mode) __asm__("__wrap_dlopen");
char *set_convertible_locale(int category, const char *name) __asm__("__wrap_setlocale");
char *set_any_locale(int category, const char *name) __asm__("__real_setlocale");
SCREEN *open_any_terminal(const char *type, FILE *out, FILE *in) __asm__("__wrap_newterm");
SCREEN *open_known_terminal(const char *type, FILE *out, FILE *in) __asm__("__real_newterm");

/* A shared library would bring in the machine's libc, which need not match ours. */
void *load_nothing(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED int mode)
{
    return NULL;
}

/* Without its modules, libc converts only UTF-8 and ASCII. */
char *set_convertible_locale(int category, const char *name)
{
    char *locale = set_any_locale(category, name);
    return !name || g_str_equal(nl_langinfo(CODESET), "UTF-8") ? locale : set_any_locale(category, "C");
}

/* A container seldom has descriptions of terminals, so we bring that of xterm. */
SCREEN *open_any_terminal(const char *type, FILE *out, FILE *in)
{
    static const char xterm[] =
#include "xterm.inc"
        ;
    SCREEN *screen = open_known_terminal(type, out, in);
    if (screen)
        return screen;
    g_setenv("TERMINFO", xterm, TRUE);
    return open_known_terminal("xterm", out, in);
}
