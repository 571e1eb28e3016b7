#include "base/error.h"
#include "kernel-syms/syscalls.h"
#include "sampler/perf/tracefs.h"
#include "sampler/probes/plan/find.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Each trace event takes a grace period to close, so more system calls than this share one. */
    MAX_SEPARATE_SYSCALLS = 16,
};

/* "ffffffffc0a41230 t ext4_sync_file.cold\t[ext4]" */
static void consider_symbol(Search *search, char *line, GArray *candidates)
{
    const char *address = strsep(&line, " "), *type = strsep(&line, " "), *symbol = strsep(&line, "\t");
    if (!symbol || !strchr("tTwW", *type) || g_str_has_prefix(symbol, "__pfx_") ||
        g_str_has_prefix(symbol, "__cfi_") || strchr(".$", *symbol))
        return;
    g_autofree char *name = g_strndup(symbol, strcspn(symbol, "."));
    if (!search_matches(search, name))
        return;
    /* Only an address tells apart static functions of one name, but kptr_restrict may hide it. */
    bool is_hidden = address[strspn(address, "0")] == '\0';
    Candidate candidate = {g_steal_pointer(&name), g_strdup(symbol),
                           is_hidden ? g_strdup(symbol) : g_strconcat("0x", address, NULL)};
    g_array_append_val(candidates, candidate);
}

bool find_kernel_functions(Search *search, Fd tracefs, GError **error)
{
    if (faccessat(tracefs, "kprobe_events", F_OK, 0) != 0)
        return error_fail(error,
                          "%s: this kernel has no kprobes (CONFIG_KPROBE_EVENTS); count a syscall:NAME or a "
                          "tracepoint:GROUP:NAME near that function instead",
                          search->spec->text);
    g_autofree char *symbols = fd_read_file(NULL, "/proc/kallsyms");
    if (!symbols)
        return error_fail(error, "cannot read /proc/kallsyms: %s; run outside any container that hides it",
                          g_strerror(errno));
    g_autoptr(GArray) candidates = candidates_new();
    for (char *rest = symbols, *line; (line = strsep(&rest, "\n"));)
        consider_symbol(search, line, candidates);
    search_add_functions(search, candidates);
    return search->probes->len > 0 ||
           search_fail(search, "the kernel has no such function, or has inlined it everywhere",
                       "count one of its callers from /proc/kallsyms, or load its module", error);
}

/* A call's own event ignores 32-bit programs, whose numbers mean other calls. A few calls have none under
 * their usual name. */
static bool choose_syscall_event(Probe *probe, Fd tracefs, long number, bool may_have_its_own)
{
    g_autofree char *event = g_strconcat("sys_enter_", syscall_name(number), NULL);
    probe->event_id = may_have_its_own ? tracefs_event_id(tracefs, "syscalls", event) : 0;
    if (probe->event_id == 0) {
        probe->event_id = tracefs_event_id(tracefs, "raw_syscalls", "sys_enter");
        probe->filter = g_strdup_printf("id == %ld", number);
    }
    return probe->event_id != 0;
}

bool find_syscalls(Search *search, Fd tracefs, GError **error)
{
    long numbers[SYSCALL_NUMBER_LIMIT];
    size_t count = 0;
    for (long number = 0; number < SYSCALL_NUMBER_LIMIT; number++)
        if (syscall_name(number) && search_matches(search, syscall_name(number)))
            numbers[count++] = number;
    for (size_t i = 0; i < count; i++)
        if (!choose_syscall_event(search_add_probe(search, syscall_name(numbers[i])), tracefs, numbers[i],
                                  count <= MAX_SEPARATE_SYSCALLS))
            return error_fail(error, "%s: this kernel does not trace system calls; count user:%s instead",
                              search->spec->text, syscall_name(numbers[i]));
    return count > 0 || search_fail(search, "there is no such system call on this architecture",
                                    "see `man syscalls`, or count them all with 'syscall:*'", error);
}

/* These add nanoseconds to a perf counter, not ones. */
static bool measures_time(const char *tracepoint)
{
    return g_str_has_prefix(tracepoint, "sched:sched_stat_");
}

bool find_tracepoints(Search *search, Fd tracefs, GError **error)
{
    g_autofree char *listing = tracefs_read(tracefs, "available_events");
    if (!listing)
        return error_fail(error, "cannot list the tracepoints: %s; see `wallprof doctor`", g_strerror(errno));
    bool skipped_one = false;
    for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
        if (!strchr(line, ':') || !search_matches(search, line))
            continue;
        if (measures_time(line)) {
            search_note(search, "tracepoint:%s is left out: it adds up time, not calls", line);
            skipped_one = true;
            continue;
        }
        Probe *probe = search_add_probe(search, line);
        const char *group = strsep(&line, ":");
        probe->event_id = tracefs_event_id(tracefs, group, line);
    }
    if (search->probes->len == 0 && skipped_one)
        return error_fail(error,
                          "%s: it adds up time, not calls; count tracepoint:sched:sched_switch instead",
                          search->spec->text);
    return search->probes->len > 0 ||
           search_fail(search, "this kernel has no such tracepoint",
                       "see `perf list tracepoint`, or try a group, such as 'tracepoint:sched:*'", error);
}
