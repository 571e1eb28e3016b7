#include "proc/command_line.h"

#include "base/text.h"
#include "proc/process.h"

#include <string.h>

enum {
    MOST_READ = 128 * 1024,
    KEPT_AT_EACH_END = 2048,
};

/* A program that sets its title leaves one string with spaces in it where its arguments were. */
char *command_line_title(MmGuard *guard, pid_t tid, const char *name)
{
    char text[256];
    ssize_t size = mm_guard_read_arguments(guard, tid, text, sizeof text);
    for (ssize_t i = (ssize_t)strlen(text); i < size; i++)
        if (text[i] != '\0')
            return g_strdup("");
    const char *file = strrchr(text, '/');
    /* Perl makes the title its name too, as far as that fits. */
    bool is_path = file ? g_str_has_prefix(file + 1, name) && (strchr(name, ' ') || !strchr(file, ' '))
                        : strcmp(text, name) == 0;
    return g_strdup(strchr(g_strchomp(text), ' ') && !is_path ? text : "");
}

char *command_line_arguments(MmGuard *guard, pid_t tid)
{
    g_autofree char *text = g_malloc(MOST_READ);
    ssize_t size = mm_guard_read_arguments(guard, tid, text, MOST_READ);
    bool goes_on = size == MOST_READ - 1;
    while (size > 0 && text[size - 1] == '\0') /* a title is padded with them */
        size--;
    GString *line = g_string_new(NULL);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(text + at) + 1) {
        g_autofree char *word = text_shell_word(text + at);
        g_string_append(line, at ? " " : "");
        g_string_append(line, word);
    }
    /* A compiler's file comes after its many options. */
    if (line->len > 2 * KEPT_AT_EACH_END) {
        g_string_erase(line, KEPT_AT_EACH_END, (gssize)line->len - 2 * KEPT_AT_EACH_END);
        g_string_insert(line, KEPT_AT_EACH_END, "...");
    }
    return g_string_free(g_string_append(line, goes_on ? "..." : ""), FALSE);
}
