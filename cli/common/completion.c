#include "cli/common/completion.h"

#include "analysis/export/formats.h"
#include "analysis/render/views/views.h"
#include "base/text.h"
#include "cli/common/filters.h"
#include "cli/common/option_list.h"
#include "kernel-syms/syscalls.h"
#include "proc/cgroup.h"
#include "proc/listing.h"
#include "proc/parsers.h"
#include "sampler/counters/kinds.h"
#include "sampler/probes/plan/spec.h"
#include "sampler/service/cgroup_search.h"

#include <string.h>
#include <unistd.h>

void completion_begin_words(const char *stem)
{
    printf("words\t%s\n", stem);
}

void completion_offer(const char *word, const char *description)
{
    g_autofree char *printable_word = text_printable(word);
    g_autofree char *printable_description = text_printable(description);
    if (*word && g_str_equal(word, printable_word))
        printf("%s\t%s\n", word, printable_description);
}

static void offer_views(void)
{
    for (const View *view = views; view->name; view++)
        completion_offer(view->name, view->summary);
}

static void offer_formats(void)
{
    for (const Format *format = formats; format->name; format++)
        completion_offer(format->name, format->summary);
}

static void offer_events(void)
{
    for (guint i = 0; i < COUNTER_KIND_COUNT; i++)
        completion_offer(counter_kinds[i].name, "");
}

static void offer_kinds(void)
{
    for (guint bit = 0; bit <= WAIT_KIND_COUNT; bit++) {
        g_autofree char *word = filters_kind_word(bit);
        completion_offer(word, "");
    }
}

static void offer_processes(bool by_name)
{
    g_autoptr(GArray) pids = listing_processes();
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        ProcStat stat;
        if (pid == getpid() || !proc_read_stat(pid, pid, &stat) || stat.flags & PROC_KERNEL_THREAD)
            continue;
        g_autofree char *number = g_strdup_printf("%d", pid);
        completion_offer(by_name ? stat.name : number, by_name ? "" : stat.name);
    }
}

static void offer_pids(void)
{
    offer_processes(false);
}

static void offer_process_names(void)
{
    offer_processes(true);
}

static void offer_cgroups(CgroupKey key)
{
    g_auto(GStrv) roots = cgroup_roots();
    g_auto(GStrv) names = cgroup_search_names(roots, key);
    for (char **name = names; *name; name++)
        completion_offer(*name, "");
}

static void offer_units(void)
{
    offer_cgroups(CGROUP_BY_UNIT);
}

static void offer_containers(void)
{
    offer_cgroups(CGROUP_BY_CONTAINER);
}

/* What stands in --help for an option's value says how to complete it. */
static const struct {
    const char *placeholder;
    const char *kind;
    void (*offer)(void);
} values[] = {
    {"FILE", .kind = "files"},          {"OUT", .kind = "files"},
    {"DIR", .kind = "folders"},         {"VIEW", "words", offer_views},
    {"FORMAT", "words", offer_formats}, {"EVENT", "words", offer_events},
    {"PID", "words", offer_pids},       {"NAME", "words", offer_process_names},
    {"KIND", "words", offer_kinds},     {"PATH", .kind = "folders"},
    {"UNIT", "words", offer_units},     {"ID", "words", offer_containers},
};

/* Choices are in lower case, as in "show|hide". */
static void offer_choices(const char *placeholder)
{
    g_auto(GStrv) choices = g_strsplit(placeholder, "|", -1);
    for (char **choice = choices; *choice; choice++)
        if (g_ascii_islower(**choice))
            completion_offer(*choice, "");
}

/* `value` points into `word`. */
static void complete_value(const struct argp_option *option, const char *word, const char *value)
{
    const char *repetition = strstr(option->arg, "[,"); /* as in "PID[,PID...]" */
    g_autofree char *placeholder = g_strndup(option->arg, strcspn(option->arg, "["));
    const char *comma = repetition ? strrchr(value, ',') : NULL;
    g_autofree char *stem = g_strndup(word, (comma ? comma + 1 : value) - word);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        if (g_str_equal(placeholder, values[i].placeholder)) {
            printf("%s\t%s\n", values[i].kind, stem);
            if (values[i].offer)
                values[i].offer();
            return;
        }
    }
    completion_begin_words(stem);
    offer_choices(placeholder);
}

static void complete_option(const GPtrArray *options, const char *word)
{
    completion_begin_words("");
    for (guint i = 0; i < options->len; i++) {
        const struct argp_option *option = options->pdata[i];
        g_autofree char *spelling = g_strconcat("--", option->name, NULL);
        completion_offer(spelling, option->doc);
        if (!g_str_has_prefix(word, "--") && option_has_letter(option))
            completion_offer((char[]){'-', (char)option->key, '\0'}, option->doc);
    }
}

/* Functions and tracepoints are not offered: finding them takes root, and too long for a key. */
static void complete_probe(const char *word)
{
    if (g_str_has_prefix(word, probe_prefixes[PROBE_SYSCALL])) {
        completion_begin_words(probe_prefixes[PROBE_SYSCALL]);
        for (long number = 0; number < SYSCALL_NUMBER_LIMIT; number++)
            completion_offer(syscall_name(number) ?: "", "");
        return;
    }
    puts("prefixes\t");
    for (const char *const *prefix = probe_prefixes; *prefix; prefix++)
        completion_offer(*prefix, "");
}

void completion_print(const struct argp *parser, const char *usage, char **words)
{
    g_autoptr(GPtrArray) options = option_list(parser);
    const struct argp_option *awaiting_value = NULL;
    for (; words[1]; words++) {
        if (!awaiting_value && g_str_equal(*words, "--")) {
            puts(strstr(usage, "COMMAND") ? "command\t" : "files\t");
            return;
        }
        awaiting_value = awaiting_value ? NULL : option_find_with_value(options, *words);
    }

    const char *word = *words;
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    const struct argp_option *joined = word[strlen(name)] ? option_find_with_value(options, name) : NULL;
    if (awaiting_value)
        complete_value(awaiting_value, word, word);
    else if (joined)
        complete_value(joined, word, word + strlen(name) + 1);
    else if (*word != '-' && (strstr(usage, "FILE") || strstr(usage, "BEFORE")))
        puts("files\t");
    else if (*word != '-' && strstr(usage, "PROBE"))
        complete_probe(word);
    else
        complete_option(options, word);
}
