#include "analysis/idle/user_rules.h"

#include "analysis/idle/rule.h"
#include "analysis/model/frames.h"
#include "base/error.h"
#include "base/text.h"

#define FORM "write `idle|background|active function|thread NAME`"

struct UserRules {
    GArray *table; /* of Rule */
    GStringChunk *text;
};

/* Cuts the next word off `*rest`. */
static const char *take_word(char **rest)
{
    char *word = *rest, *end = word + strcspn(word, " \t");
    *rest = *end ? g_strchug(end + 1) : end;
    *end = '\0';
    return word;
}

/* Without quotes, and without spaces around each `|`. */
static char *tidy_names(const char *text)
{
    g_auto(GStrv) names = g_strsplit(text, "|", -1);
    for (char **name = names; *name; name++)
        g_strstrip(g_strdelimit(*name, "\"", ' '));
    return g_strjoinv("|", names);
}

/* What is wrong with the line, or NULL. */
static const char *add_rule(UserRules *rules, char *line, guint number)
{
    static const Role roles[] = {ROLE_IDLE, ROLE_BACKGROUND, ROLE_ACTIVE};
    const char *role = take_word(&line), *subject = take_word(&line);
    size_t choice = 0;
    while (choice < G_N_ELEMENTS(roles) && g_ascii_strcasecmp(role, role_name(roles[choice])) != 0)
        choice++;
    bool is_thread = g_ascii_strcasecmp(subject, "thread") == 0;
    if (choice == G_N_ELEMENTS(roles))
        return "its first word is no role; " FORM;
    if (!is_thread && g_ascii_strcasecmp(subject, "function") != 0)
        return "its second word is neither function nor thread; " FORM;
    if (!*line)
        return "it has no name; " FORM;

    g_autofree char *name = g_strdup_printf("user:%u", number);
    g_autofree char *names = tidy_names(line);
    g_autofree char *printable = text_printable(names);
    const char *pattern = g_string_chunk_insert(rules->text, printable);
    Rule rule = {
        .name = g_string_chunk_insert(rules->text, name),
        .role = roles[choice],
        .kinds = ANY & ~STOPPED,
        .threads = is_thread ? pattern : NULL,
        .frames = is_thread ? NULL : pattern,
        .doubt = roles[choice] == ROLE_IDLE ? DOUBT_STUCK : DOUBT_NONE,
    };
    g_array_append_val(rules->table, rule);
    return NULL;
}

UserRules *user_rules_parse(const char *text, size_t size, const char *name, GError **error)
{
    if (strlen(text) != size) {
        error_fail(error, "%s holds NUL bytes, as UTF-16 does; save it as UTF-8", name);
        return NULL;
    }
    g_autoptr(UserRules) rules = g_new(UserRules, 1);
    *rules = (UserRules){g_array_new(TRUE, TRUE, sizeof(Rule)), g_string_chunk_new(256)};
    g_auto(GStrv) lines = g_regex_split_simple("\r\n?|\n", text + text_byte_order_mark(text), G_REGEX_RAW, 0);
    for (guint i = 0; lines[i]; i++) {
        /* A name can hold a # too, as the JVM's "GC Thread#0" does. */
        char *comment = strstr(g_strdelimit(lines[i], "\t", ' '), " #");
        if (comment)
            *comment = '\0';
        char *line = g_strstrip(lines[i]);
        const char *problem = *line && *line != '#' ? add_rule(rules, line, i + 1) : NULL;
        if (problem) {
            error_fail(error, "%s, line %u: %s", name, i + 1, problem);
            return NULL;
        }
    }
    return g_steal_pointer(&rules);
}

void user_rules_free(UserRules *rules)
{
    g_array_unref(rules->table);
    g_string_chunk_free(rules->text);
    g_free(rules);
}

const Rule *user_rules_table(const UserRules *rules)
{
    return (const Rule *)rules->table->data;
}

static bool names_anything(const Rule *rule, const Profile *profile)
{
    for (guint i = 0; rule->threads && i < profile->threads->len; i++)
        if (name_matches(((const Thread *)profile->threads->pdata[i])->name, rule->threads))
            return true;
    for (guint i = 0; rule->frames && i < profile->frames->len; i++) {
        const Frame *frame = profile->frames->pdata[i];
        if (name_matches(frame->function, rule->frames) || name_matches(frame->module->name, rule->frames))
            return true;
    }
    return false;
}

GPtrArray *user_rules_unmatched(const UserRules *rules, const Profile *profile)
{
    GPtrArray *names = g_ptr_array_new();
    for (const Rule *rule = user_rules_table(rules); rule->name; rule++)
        if (!names_anything(rule, profile))
            g_ptr_array_add(names, (char *)(rule->threads ?: rule->frames));
    return names;
}
