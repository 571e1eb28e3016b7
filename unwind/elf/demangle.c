#include "unwind/elf/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <string.h>

enum {
    /* libiberty refuses names over 1,024 bytes unless told not to. Its use of the stack grows with them. */
    MAX_MANGLED_SIZE = 8192
};

static bool is_compiler_suffix(const char *word)
{
    static const char *const suffixes[] = {
        "cold", "constprop", "isra", "part", "lto_priv", "localalias", "llvm", "__uniq", "specialized",
    };
    size_t length = strcspn(word, ".");
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (strlen(suffixes[i]) == length && strncmp(word, suffixes[i], length) == 0)
            return true;
    return false;
}

static void drop_compiler_suffixes(char *name)
{
    char *first_dot = *name ? strchr(name + 1, '.') : NULL;
    /* gcc numbers the static variables of functions. */
    if (first_dot && first_dot[1] && !first_dot[1 + strspn(first_dot + 1, "0123456789")])
        *first_dot = '\0';
    /* Rust writes "::" as two dots. */
    for (char *dot = first_dot; dot && *dot; dot = strchr(dot + 1, '.')) {
        if (dot[-1] != '.' && is_compiler_suffix(dot + 1)) {
            *dot = '\0';
            return;
        }
    }
}

char *demangle(const char *symbol)
{
    g_autofree char *name = g_strndup(symbol, strcspn(symbol, "@"));
    drop_compiler_suffixes(name);
    /* Only the C++ demangler needs the limit lifted, and Rust's can loop without it. */
    bool lift_limit = g_str_has_prefix(name, "_Z") && strlen(name) <= MAX_MANGLED_SIZE;
    char *demangled = cplus_demangle(name, DMGL_AUTO | DMGL_ANSI | (lift_limit ? DMGL_NO_RECURSE_LIMIT : 0));
    return demangled ? demangled : g_steal_pointer(&name);
}
