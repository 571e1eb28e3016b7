#include "unwind/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <string.h>

/* A dot alone proves nothing: Go has them in every name. */
static void drop_compiler_suffixes(char *name)
{
    static const char *const suffixes[] = {
        "cold", "constprop", "isra", "part", "lto_priv", "localalias", "llvm", "__uniq", "specialized",
    };
    for (char *dot = name; *dot && (dot = strchr(dot + 1, '.'));) {
        size_t length = strcspn(dot + 1, ".");
        bool is_suffix = length > 0 && !dot[1 + length] && strspn(dot + 1, "0123456789") == length &&
                         strchr(name, '.') == dot;
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
            is_suffix |= strlen(suffixes[i]) == length && strncmp(dot + 1, suffixes[i], length) == 0;
        if (is_suffix)
            *dot = '\0';
    }
}

char *demangle(const char *symbol)
{
    g_autofree char *name = g_strndup(symbol, strcspn(symbol, "@"));
    drop_compiler_suffixes(name);
    char *demangled = cplus_demangle(name, DMGL_AUTO | DMGL_ANSI);
    return demangled ? demangled : g_steal_pointer(&name);
}
