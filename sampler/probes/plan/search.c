#include "sampler/probes/plan/search.h"

#include "base/error.h"

#include <string.h>

enum {
    MAX_SUGGESTIONS = 4,
    MAX_COMPARED_LENGTH = 128,
    MIN_FRAGMENT_LENGTH = 3,
    FAR = G_MAXINT,
};

typedef struct {
    char *name;
    int distance;
} NearMiss;

static void near_miss_clear(NearMiss *miss)
{
    g_free(miss->name);
}

/* "take" of "shop::take<int>(long)": what is left when the scope or the decoration is not quite right. NULL
 * if that is all of it, and for Go, whose brackets come before the name. */
static char *stem_of(const char *typed)
{
    g_autofree char *name = g_strndup(typed, strcspn(typed, "(<["));
    const char *scope_end = g_strrstr(name, "::");
    const char *stem = scope_end ? scope_end + strlen("::") : name;
    return *stem && !strchr(stem, '.') && strcmp(stem, typed) != 0 ? g_strdup(stem) : NULL;
}

Search search_init(const ProbeSpec *spec, GPtrArray *notes)
{
    Search search = {
        .spec = spec,
        .probes = probes_new(),
        .notes = notes,
        .pattern = g_pattern_spec_new(spec->pattern),
        .stem = stem_of(spec->pattern),
        .near_misses = g_array_new(FALSE, FALSE, sizeof(NearMiss)),
    };
    g_array_set_clear_func(search.near_misses, (GDestroyNotify)near_miss_clear);
    return search;
}

void search_clear(Search *search)
{
    g_ptr_array_unref(search->probes);
    g_pattern_spec_free(search->pattern);
    g_free(search->stem);
    g_array_unref(search->near_misses);
}

bool search_has_wildcard(const Search *search)
{
    return strchr(search->spec->pattern, '*') != NULL;
}

/* In keys mistyped, left out, added or swapped. `b` is no longer than MAX_COMPARED_LENGTH. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int rows[3][MAX_COMPARED_LENGTH + 1] = {0};
    for (int i = 0; i <= a_length; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            int replaced = above[j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            row[j] = MIN(replaced, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* As "work" is in "shop::work", "main.work" or "group:work". */
static bool lacks_only_scope(const char *typed, const char *name, int extra)
{
    return extra > 0 && strchr(":.", name[extra - 1]) && strcmp(name + extra, typed) == 0;
}

/* A slip of the fingers comes before a name of which only a part was given. */
static int distance_to(const char *typed, const char *name)
{
    int typed_length = (int)strlen(typed), extra = (int)strlen(name) - typed_length;
    if (lacks_only_scope(typed, name, extra))
        return 0;
    int tolerance = CLAMP(typed_length / 4, 1, 3);
    if (ABS(extra) <= tolerance && typed_length <= MAX_COMPARED_LENGTH) {
        int distance = edit_distance(name, typed_length + extra, typed, typed_length);
        if (distance <= tolerance)
            return distance;
    }
    return typed_length >= MIN_FRAGMENT_LENGTH && strcasestr(name, typed) ? tolerance + extra : FAR;
}

static void keep_if_near(Search *search, const char *name)
{
    int distance = distance_to(search->spec->pattern, name);
    if (distance == FAR && search->stem)
        distance = distance_to(search->stem, name);
    GArray *misses = search->near_misses;
    guint rank = 0;
    for (; rank < misses->len && g_array_index(misses, NearMiss, rank).distance <= distance; rank++)
        if (strcmp(g_array_index(misses, NearMiss, rank).name, name) == 0)
            return;
    if (distance == FAR || rank == MAX_SUGGESTIONS)
        return;
    g_array_insert_vals(misses, rank, &(NearMiss){g_strdup(name), distance}, 1);
    g_array_set_size(misses, MIN(misses->len, MAX_SUGGESTIONS));
}

bool search_matches(Search *search, const char *name)
{
    if (g_pattern_match_string(search->pattern, name))
        return true;
    keep_if_near(search, name);
    return false;
}

static char *probe_for(const Search *search, const char *name)
{
    const ProbeSpec *spec = search->spec;
    return g_strdup_printf("%.*s%s", (int)(spec->pattern - spec->text), spec->text, name);
}

Probe *search_add_probe(Search *search, const char *name)
{
    Probe *probe = probes_add(search->probes, search->spec->kind, probe_for(search, name));
    probe->is_named = strcmp(name, search->spec->pattern) == 0;
    return probe;
}

void search_note(Search *search, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(search->notes, note, g_str_equal, NULL))
        g_ptr_array_add(search->notes, g_steal_pointer(&note));
}

bool search_fail(const Search *search, const char *problem, const char *advice, GError **error)
{
    g_autoptr(GString) fix = g_string_new(NULL);
    for (guint i = 0; i < search->near_misses->len; i++) {
        g_autofree char *suggestion = probe_for(search, g_array_index(search->near_misses, NearMiss, i).name);
        g_string_append_printf(fix, "%s %s", i == 0 ? "did you mean" : " or", suggestion);
    }
    return error_fail(error, "%s: %s; %s", search->spec->text, problem,
                      fix->len > 0 ? g_string_append_c(fix, '?')->str : advice);
}

static void candidate_clear(Candidate *candidate)
{
    g_free(candidate->name);
    g_free(candidate->symbol);
    g_free(candidate->place);
}

GArray *candidates_new(void)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_array_set_clear_func(candidates, (GDestroyNotify)candidate_clear);
    return candidates;
}

/* A Go or Rust name can hold such a word too, but as part of the name. */
static bool has_suffix(const Candidate *candidate, const char *suffix)
{
    return strstr(candidate->symbol, suffix) && !strstr(candidate->name, suffix);
}

/* The rest of a function whose first lines the compiler split off, to inline them. */
static bool is_tail(const Candidate *candidate)
{
    return has_suffix(candidate, ".part.");
}

/* Whole functions before tails, and of a function's aliases the most public first. */
static int compare_candidates(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    int underscores = (int)strspn(a->name, "_") - (int)strspn(b->name, "_");
    return is_tail(a) - is_tail(b) ?: underscores ?: strcmp(a->name, b->name);
}

void search_add_functions(Search *search, GArray *candidates)
{
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) probes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) whole = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_sort(candidates, compare_candidates);
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (has_suffix(candidate, ".cold"))
            continue;
        if (!is_tail(candidate))
            g_hash_table_add(whole, candidate->name);
        else if (g_hash_table_contains(whole, candidate->name))
            continue;
        if (!g_hash_table_add(places, candidate->place))
            continue;
        Probe *probe = g_hash_table_lookup(probes, candidate->name);
        if (!probe) {
            g_hash_table_insert(probes, candidate->name, probe = search_add_probe(search, candidate->name));
            if (is_tail(candidate))
                search_note(search, "%s: its first lines were inlined, so calls that return early are missed",
                            probe->name);
        }
        g_ptr_array_add(probe->places, g_strdup(candidate->place));
    }
}
