#include "base/error.h"
#include "sampler/probes/plan/find.h"
#include "sampler/probes/plan/quirks.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_EXAMINED_PROBES = 512,   /* for inlined calls; a search that finds more is refused anyway */
    MAX_SCANNED_BYTES = 1 << 30, /* for later entries, each of which takes a pass over the file */
};

static bool matches(Search *search, const FunctionEntry *entry)
{
    return search_matches(search, entry->name) || strcmp(entry->symbol, search->spec->pattern) == 0;
}

static bool offers_publicly(Search *search, const CodeFile *file)
{
    const GArray *entries = function_list_entries(file->functions);
    for (guint i = 0; i < entries->len; i++) {
        const FunctionEntry *entry = &g_array_index(entries, FunctionEntry, i);
        if ((file->is_program || entry->is_exported) && matches(search, entry))
            return true;
    }
    return false;
}

/* "getpid" means libc's, not the private copy in the loader. */
static GPtrArray *files_meant(Search *search, GPtrArray *files)
{
    g_autoptr(GPtrArray) public = g_ptr_array_new();
    for (guint i = 0; i < files->len && !search_has_wildcard(search); i++)
        if (offers_publicly(search, files->pdata[i]))
            g_ptr_array_add(public, files->pdata[i]);
    return g_ptr_array_ref(public->len > 0 ? public : files);
}

/* Only a wildcard can do without it. */
static bool leave_out(Search *search, const FunctionEntry *entry, const char *reason, GError **error)
{
    if (!search_has_wildcard(search))
        return error_fail(error, "%s: %s", search->spec->text, reason);
    search_note(search, "%s is left out: %s", entry->name, reason);
    return true;
}

/* `entry`, or a later instruction that stands in for it. 0 if there is none. */
static uint64_t probe_offset(const CodeFile *file, uint64_t entry, guint earlier_candidates)
{
    if (!quirks_uprobe_may_corrupt(function_list_bytes_at(file->functions, entry)))
        return entry;
    Cursor bytes = function_list_bytes_at(file->functions, 0);
    uint64_t later =
        earlier_candidates * bytes.left > MAX_SCANNED_BYTES ? 0 : quirks_later_entry(bytes, entry);
    const GArray *entries = function_list_entries(file->functions);
    for (guint i = 0; i < entries->len && later; i++) {
        uint64_t other = g_array_index(entries, FunctionEntry, i).file_offset;
        later = other > entry && other <= later ? 0 : later;
    }
    return later;
}

static bool add_candidate(Search *search, GArray *candidates, const CodeFile *file,
                          const FunctionEntry *entry, uint64_t file_offset, GError **error)
{
    uint64_t offset = probe_offset(file, file_offset, candidates->len);
    if (!offset)
        return leave_out(search, entry,
                         "it begins with a vector instruction that a probe may corrupt; count its callers",
                         error);
    bool by_symbol = strcmp(entry->symbol, search->spec->pattern) == 0;
    /* The kernel looks the path up as us, and cannot take a space in it. */
    Candidate candidate = {g_strdup(by_symbol ? entry->symbol : entry->name), g_strdup(entry->symbol),
                           g_strdup_printf("%s:0x%" PRIx64, fd_path(file->fd).text, offset)};
    g_array_append_val(candidates, candidate);
    return true;
}

/* An IFUNC's symbol lies on the code that chooses an implementation, which runs once. */
static bool add_indirect(Search *search, GArray *candidates, const CodeFile *file, const FunctionEntry *entry,
                         GError **error)
{
    if (search_has_wildcard(search))
        return leave_out(search, entry, "it is an IFUNC; name it outright", error);
    uint64_t chosen = function_list_choice(file->functions, file->fd, entry);
    if (chosen == 0)
        return error_fail(error,
                          "%s: %s chooses its code for this function when it is loaded (an IFUNC); count the "
                          "variants, as with 'user:*%s*', which needs its symbols",
                          search->spec->text, basename(file->path), entry->name);
    search_note(search, "%s is an IFUNC: this counts the variant that suits this CPU, which others may share",
                search->spec->text);
    return add_candidate(search, candidates, file, entry, chosen, error);
}

static bool add_candidates(Search *search, GArray *candidates, const CodeFile *file, GError **error)
{
    const GArray *entries = function_list_entries(file->functions);
    for (guint i = 0; i < entries->len; i++) {
        const FunctionEntry *entry = &g_array_index(entries, FunctionEntry, i);
        if (!matches(search, entry))
            continue;
        if (entry->is_indirect ? !add_indirect(search, candidates, file, entry, error)
                               : !add_candidate(search, candidates, file, entry, entry->file_offset, error))
            return false;
    }
    return true;
}

static void note_inlined_calls(Search *search, const CodeFile *file)
{
    size_t prefix_length = (size_t)(search->spec->pattern - search->spec->text);
    for (guint i = 0; i < search->probes->len; i++) {
        const Probe *probe = search->probes->pdata[i];
        const char *host = function_list_inliner(file->functions, probe->name + prefix_length);
        if (host)
            search_note(search, "%s: calls that were inlined, as in %s, are missed", probe->name, host);
    }
}

static bool explain_absence(Search *search, const GPtrArray *files, GError **error)
{
    const CodeFile *stripped = NULL;
    for (guint i = 0; i < files->len; i++) {
        const CodeFile *file = files->pdata[i];
        const char *host = function_list_inliner(file->functions, search->spec->pattern);
        if (host)
            return error_fail(
                error,
                "%s: it was inlined wherever it is called, so it has no entry to count; count a "
                "caller, such as user:%s, or build it with __attribute__((noinline))",
                search->spec->text, host);
        if (!stripped && (file->is_program || files->len == 1) && function_list_is_stripped(file->functions))
            stripped = file;
    }
    const CodeFile *first = files->pdata[0];
    g_autofree char *problem = g_strdup_printf("no such function in %s%s", basename(first->path),
                                               files->len > 1 ? " or its libraries" : "");
    g_autofree char *advice =
        stripped
            ? g_strdup_printf(
                  "%s is stripped, so install its debug symbols, or if the function is in another "
                  "file use user:PATH:FUNCTION",
                  stripped->path)
            : g_strdup("it may have been inlined, or be in a file that is loaded later (user:PATH:FUNCTION)");
    return search_fail(search, problem, advice, error);
}

static bool find_in_files(Search *search, GPtrArray *files, GError **error)
{
    g_autoptr(GPtrArray) meant = files_meant(search, files);
    g_autoptr(GPtrArray) holders = g_ptr_array_new();
    g_autoptr(GArray) candidates = candidates_new();
    for (guint i = 0; i < meant->len; i++) {
        guint known = candidates->len;
        if (!add_candidates(search, candidates, meant->pdata[i], error))
            return false;
        if (candidates->len > known)
            g_ptr_array_add(holders, meant->pdata[i]);
    }
    search_add_functions(search, candidates);
    for (guint i = 0; i < holders->len && search->probes->len <= MAX_EXAMINED_PROBES; i++)
        note_inlined_calls(search, holders->pdata[i]);
    return search->probes->len > 0 || explain_absence(search, files, error);
}

static bool explain_no_file(const ProbeSpec *spec, const char *path, const CodeFiles *files, GError **error)
{
    const char *command = code_files_scope(files)->command;
    g_autofree char *program = command ? g_find_program_in_path(command) : NULL;
    if (command && !program && !g_file_test(command, G_FILE_TEST_EXISTS)) {
        g_set_error(error, WALLPROF_ERROR, ERROR_NO_COMMAND,
                    "cannot run %s: it was not found; check the name and PATH", command);
        return false;
    }
    return error_fail(error, "%s: %s is no 64-bit program or library that can be read; give the path of one, as in user:PATH:FUNCTION",
                      spec->text, path ?: command ?: "the target");
}

/* After an upgrade, the file at a path is no longer the one that the process runs. */
static void note_if_unmapped(Search *search, CodeFiles *files, const CodeFile *file)
{
    const PerfScope *scope = code_files_scope(files);
    if (scope->command || scope->whole_system)
        return;
    g_autoptr(GPtrArray) mapped = code_files_of_target(files);
    if (!g_ptr_array_find(mapped, file, NULL))
        search_note(search,
                    "the target has not loaded the file that is now at %s; it counts only if loaded later",
                    file->path);
}

bool find_user_functions(Search *search, Fd tracefs, CodeFiles *files, GError **error)
{
    const ProbeSpec *spec = search->spec;
    if (faccessat(tracefs, "uprobe_events", F_OK, 0) != 0)
        return error_fail(
            error, "%s: this kernel has no uprobes (CONFIG_UPROBE_EVENTS); count a syscall:NAME instead",
            spec->text);
    g_autofree char *path = g_strndup(spec->path, spec->path_length);
    g_autoptr(GPtrArray) searched = path ? code_files_named(files, path) : code_files_of_target(files);
    if (searched->len == 0)
        return explain_no_file(spec, path, files, error);
    note_if_unmapped(search, files, searched->pdata[0]);
    return find_in_files(search, searched, error);
}
