#include "sampler/counters/kinds.h"

#include "base/error.h"
#include "sampler/access/diagnosis.h"
#include "sampler/perf/event.h"

const CounterKind counter_kinds[COUNTER_KIND_COUNT] = {
    {"cycles", "cpu-cycles", PERF_COUNT_HW_CPU_CYCLES, .is_hardware = true},
    {"instructions", NULL, PERF_COUNT_HW_INSTRUCTIONS, .is_hardware = true},
    {"cache-references", NULL, PERF_COUNT_HW_CACHE_REFERENCES, .is_hardware = true},
    {"cache-misses", NULL, PERF_COUNT_HW_CACHE_MISSES, .is_hardware = true},
    {"branches", "branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, .is_hardware = true},
    {"branch-misses", NULL, PERF_COUNT_HW_BRANCH_MISSES, .is_hardware = true},
    {"page-faults", "faults", PERF_COUNT_SW_PAGE_FAULTS, .is_hardware = false},
    {"minor-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MIN, .is_hardware = false},
    {"major-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MAJ, .is_hardware = false},
    {"context-switches", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES, .only_in_kernel = true},
    {"cpu-migrations", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS, .only_in_kernel = true},
};

const CounterKind *counter_kind_find(const char *name)
{
    for (const CounterKind *kind = counter_kinds; kind < counter_kinds + COUNTER_KIND_COUNT; kind++)
        if (g_str_equal(name, kind->name) || g_strcmp0(name, kind->alias) == 0)
            return kind;
    return NULL;
}

struct perf_event_attr counter_kind_attributes(const CounterKind *kind, bool sees_kernel)
{
    return (struct perf_event_attr){
        .type = kind->is_hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .config = kind->config,
        .disabled = true,
        .exclude_kernel = !sees_kernel,
        .exclude_hv = !sees_kernel,
    };
}

bool counters_see_kernel(void)
{
    return perf_try(counter_kind_attributes(counter_kind_find("page-faults"), true), THIS_THREAD) == 0;
}

/* 0 or an errno. */
static int find_obstacle(const CounterKind *kind)
{
    return perf_try(counter_kind_attributes(kind, kind->only_in_kernel || counters_see_kernel()),
                    THIS_THREAD);
}

/* Empty if perf is refused altogether. */
static char *list_countable(void)
{
    GString *names = g_string_new(NULL);
    for (const CounterKind *kind = counter_kinds; kind < counter_kinds + COUNTER_KIND_COUNT; kind++)
        if (!find_obstacle(kind))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", kind->name);
    return g_string_free(names, FALSE);
}

static bool refuse(const char *name, const CounterKind *kind, GError **error)
{
    g_autofree char *countable = list_countable();
    g_autofree char *reason = diagnose_perf(find_obstacle(kind ?: counter_kind_find("page-faults")));
    if (!*countable)
        return error_fail(error, "cannot count %s or any other event: %s", name, reason);
    if (!kind)
        g_set_error(error, WALLPROF_ERROR, ERROR_USAGE, "unknown event '%s'; the events here are %s", name,
                    countable);
    else if (kind->only_in_kernel)
        error_fail(error, "cannot count %s, which happen only in the kernel: %s; the events here are %s",
                   name, reason, countable);
    else
        error_fail(
            error,
            "this machine has no counter for %s (virtual machines often have none); the events here are %s",
            name, countable);
    return false;
}

static void add_once(CounterChoice *choice, const CounterKind *kind)
{
    for (guint i = 0; i < choice->count; i++)
        if (choice->kinds[i] == kind)
            return;
    choice->kinds[choice->count++] = kind;
}

bool counter_choice_add(CounterChoice *choice, const char *names, GError **error)
{
    g_auto(GStrv) words = g_strsplit(*names ? names : ",", ",", -1);
    for (char **word = words; *word; word++) {
        const CounterKind *kind = counter_kind_find(g_strstrip(*word));
        if (!kind || find_obstacle(kind))
            return refuse(*word, kind, error);
        add_once(choice, kind);
    }
    return true;
}
