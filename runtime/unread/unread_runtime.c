/* Interpreters whose frames wallprof does not read. Their native stacks are complete, which must not pass for
 * the whole story. */
#include "runtime/runtime.h"
#include "unwind/target/module_private.h"

#include <string.h>

static const struct {
    const char *file; /* without "lib" before it, or a version and a suffix behind it */
    const char *language;
} interpreters[] = {
    {.file = "ruby", .language = "Ruby"}, {.file = "perl", .language = "Perl"},
    {.file = "lua", .language = "Lua"},   {.file = "luajit", .language = "LuaJIT"},
    {.file = "pypy", .language = "PyPy"}, {.file = "beam.smp", .language = "Erlang"},
    {.file = "tcl", .language = "Tcl"},   {.file = "guile", .language = "Guile"},
};

/* "ruby3.1" and "libruby-3.1.so.3.1" are Ruby, but "rubyfmt" and "lua-language-server" are neither. */
static bool is_named(const char *name, const char *file)
{
    if (g_str_has_prefix(name, "lib"))
        name += strlen("lib");
    if (!g_str_has_prefix(name, file))
        return false;
    const char *rest = name + strlen(file);
    return !*rest || g_str_has_prefix(rest, ".so") || g_ascii_isdigit(rest[*rest == '-']);
}

static void *attach(CodeModule *module, G_GNUC_UNUSED pid_t tid, const GArray *maps)
{
    for (size_t i = 0; !maps && i < G_N_ELEMENTS(interpreters); i++)
        if (is_named(module->name, interpreters[i].file))
            return g_strdup_printf("%s's own functions and lines are not shown: wallprof does not read them, "
                                   "so its stacks have only the interpreter's native frames.",
                                   interpreters[i].language);
    return NULL;
}

static char *describe(void *note, G_GNUC_UNUSED ModuleAddress code, G_GNUC_UNUSED GArray *lines)
{
    return g_strdup(note);
}

const RuntimeType unread_runtime = {.attach = attach, .free = g_free, .describe = describe};
