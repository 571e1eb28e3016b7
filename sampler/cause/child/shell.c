#include "sampler/cause/child/shell.h"

#include <glib.h>
#include <string.h>

static const char *const shells[] = {"sh", "ash", "bash", "dash", "ksh", "mksh", "zsh", NULL};
static const char *const interpreters[] = {"node", "perl", "php", "python", "ruby", NULL};
/* They run the rest of their words as a command. */
static const char *const wrappers[] = {"!", "command", "env", "exec", "nice", "nohup", "time", NULL};

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool shell_is_shell(const char *name)
{
    return g_strv_contains(shells, name);
}

char *shell_program_name(const char *path, const char *argument)
{
    const char *name = file_name(path);
    g_autofree char *without_version = g_strndup(name, strcspn(name, "0123456789"));
    bool runs_scripts = shell_is_shell(name) || g_strv_contains(interpreters, without_version);
    if (runs_scripts && argument && argument[0] && !strchr("-+", argument[0]) && !strpbrk(argument, "<>$"))
        return g_strdup_printf("%s %s", name, file_name(argument));
    return g_strdup(name);
}

const char *shell_script_of(char *const *words)
{
    if (!words[0] || !shell_is_shell(file_name(words[0])))
        return NULL;
    bool has_script = false;
    for (words++; *words && (*words)[0] == '-'; words++) {
        if (g_str_has_suffix(*words, "o")) /* the next word names an option */
            return NULL;
        has_script |= (*words)[1] != '-' && strchr(*words, 'c');
    }
    return has_script ? *words : NULL;
}

/* Where the command that starts at `text` ends: at a `|` or the NUL. NULL on meeting any other syntax. */
static const char *command_end(const char *text)
{
    char quote = '\0';
    for (char previous = '\0'; *text; previous = *text++) {
        bool substitutes = quote != '\'' && (*text == '`' || (previous == '$' && strchr("({", *text)));
        bool is_operator = !quote && (strchr(";()#\n", *text) || (*text == '&' && previous != '>'));
        if (substitutes || is_operator)
            return NULL;
        if (*text == '\\' && quote != '\'' && text[1])
            text++;
        else if (quote ? *text == quote : *text == '\'' || *text == '"')
            quote = quote ? '\0' : *text;
        else if (!quote && *text == '|')
            return text;
    }
    return text;
}

static char *program_of(const char *command)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, NULL))
        return NULL;
    char **word = words;
    while (*word && (strchr(*word, '=') || g_strv_contains(wrappers, file_name(*word))))
        word++;
    if (!*word || (*word)[0] == '-' || strpbrk(*word, "<>$*?{") || !*file_name(*word))
        return NULL;
    return shell_program_name(word[0], word[1]);
}

char *shell_script_programs(const char *script)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(script));
    g_autoptr(GString) programs = g_string_new(NULL);
    for (const char *start = trimmed, *end;; start = end + 1) {
        end = command_end(start);
        g_autofree char *command = end ? g_strndup(start, end - start) : NULL;
        g_autofree char *program = command ? program_of(command) : NULL;
        if (!program)
            return NULL;
        g_string_append(programs, program);
        if (!*end)
            return g_string_free(g_steal_pointer(&programs), FALSE);
        g_string_append(programs, " | ");
    }
}
