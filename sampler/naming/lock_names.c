#include "sampler/naming/lock_names.h"

#include <glib.h>
#include <string.h>

#define LOCKS "lock|rdlock|wrlock|rwlock|lwlock"
#define LOCK_TYPES LOCKS "|mutex|monitor"
#define TAKING "acquire|enter|contended"
#define WAITING TAKING "|wait|slow|obtain|take|shared|exclusive"

/* These wait for something else with a lock at hand, or watch over locks. CPython's locks also carry its
 * queues and events. */
#define DOUBTS                                                                                               \
    "cond|condition|event|queue|work|with|without|no|under|free|release|timeout|main|loop|worker|py"
#define CPYTHON_THREAD_MODULE "_thread_"

/* Without template arguments and parameters, whose types say nothing: a condition's wait takes a lock. Rust
 * puts the type of a method in angle brackets too, and that stays. */
static char *plain_name(const char *function)
{
    GString *name = g_string_new(NULL);
    int depth = 0;
    for (const char *next = function + (*function == '<'); *next; next++) {
        depth += strchr("<([", *next) != NULL;
        if (depth == 0)
            g_string_append_c(name, *next);
        depth -= depth > 0 && strchr(">)]", *next);
    }
    return g_string_free(name, FALSE);
}

/* " lw lock acquire " for "LWLockAcquire". */
static char *words_of(const char *name)
{
    GString *words = g_string_new(" ");
    for (const char *next = name; *next; next++) {
        bool begins_word =
            g_ascii_isupper(*next) && next > name && (g_ascii_islower(next[-1]) || g_ascii_islower(next[1]));
        if ((begins_word || !g_ascii_isalpha(*next)) && words->str[words->len - 1] != ' ')
            g_string_append_c(words, ' ');
        if (g_ascii_isalpha(*next))
            g_string_append_c(words, g_ascii_tolower(*next));
    }
    if (words->str[words->len - 1] != ' ')
        g_string_append_c(words, ' ');
    return g_string_free(words, FALSE);
}

static bool has_any(const char *words, const char *choices)
{
    g_auto(GStrv) list = g_strsplit(choices, "|", 0);
    for (char **choice = list; *choice; choice++) {
        g_autofree char *word = g_strconcat(" ", *choice, " ", NULL);
        if (strstr(words, word))
            return true;
    }
    return false;
}

bool function_name_takes_lock(const char *function)
{
    g_autofree char *name = plain_name(function);
    g_autofree char *all = words_of(name);
    if (!has_any(all, LOCK_TYPES))
        return false;
    g_autofree char *own = words_of(strrchr(name, ':') ?: name);
    if (has_any(own, DOUBTS) || g_str_has_prefix(name, CPYTHON_THREAD_MODULE))
        return false;
    return has_any(own, TAKING) || g_str_has_suffix(own, " lock ") ||
           (has_any(own, LOCKS) && has_any(own, WAITING));
}

bool function_name_says_busy(const char *function)
{
    g_autofree char *name = plain_name(function);
    g_autofree char *words = words_of(name);
    return has_any(words, "busy");
}

bool library_name_is_interpreter(const char *library)
{
    g_autofree char *words = words_of(library);
    return has_any(words, "libpython|cpython|libpypy|libruby|libperl|libphp|liblua|libluajit|libtcl");
}
