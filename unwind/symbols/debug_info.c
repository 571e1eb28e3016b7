#include "unwind/symbols/debug_info.h"

#include "unwind/symbols/die.h"

#include <dwarf.h>
#include <stdlib.h>

/* One stretch of the code of a unit or a function. */
typedef struct {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
} UnitRange;

struct DebugInfo {
    Dwarf *dwarf;
    Dwarf *shared;
    GArray *units;         /* of UnitRange; made if .debug_aranges fails, as it does for clang's code */
    GHashTable *functions; /* a unit's Dwarf_CU to its array of UnitRange */
    GHashTable *names; /* the place of a function's entry to its name, which can take a search of its unit */
    GStringChunk *paths;
};

static Dwarf *open_dwarf(ElfFile *file)
{
    /* Locations and macros are large, and of no use here. Following the link, libdw would take any file. */
    static const char *const unused[] = {"*debug_loc*", "*debug_mac*", "*debug_pub*", "*debug_frame",
                                         ".gnu_debugaltlink"};
    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++)
        elf_file_hide_sections(file, unused[i], NULL);
    return elf_file_open_dwarf(file);
}

DebugInfo *debug_info_new(ElfFile *file, ElfFile *shared)
{
    Dwarf *dwarf = open_dwarf(file);
    if (!dwarf)
        return NULL;
    DebugInfo *info = g_new0(DebugInfo, 1);
    info->dwarf = dwarf;
    info->shared = shared ? open_dwarf(shared) : NULL;
    if (info->shared)
        dwarf_setalt(dwarf, info->shared);
    info->paths = g_string_chunk_new(4096);
    info->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    info->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return info;
}

void debug_info_free(DebugInfo *info)
{
    if (!info)
        return;
    g_clear_pointer(&info->units, g_array_unref);
    g_string_chunk_free(info->paths);
    g_hash_table_unref(info->functions);
    g_hash_table_unref(info->names);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    g_free(info);
}

Dwarf *debug_info_dwarf(DebugInfo *info)
{
    return info->dwarf;
}

size_t debug_info_units_read(const DebugInfo *info)
{
    return g_hash_table_size(info->functions);
}

static void add_spans(GArray *spans, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* The linker leaves functions that it dropped at address 0 or 1. */
        if (start > 1 && start < end)
            g_array_append_vals(spans, &(UnitRange){start, end, *die}, 1);
    }
}

static int compare_spans(const void *a, const void *b)
{
    uint64_t first = ((const UnitRange *)a)->start, second = ((const UnitRange *)b)->start;
    return (first > second) - (first < second);
}

static int compare_with_span(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const UnitRange *span = element;
    return address < span->start ? -1 : address >= span->end;
}

static bool find_span(const GArray *spans, uint64_t address, Dwarf_Die *die)
{
    const UnitRange *span =
        spans->len > 0 ? bsearch(&address, spans->data, spans->len, sizeof(UnitRange), compare_with_span)
                       : NULL;
    if (span)
        *die = span->die;
    return span != NULL;
}

static bool find_unit(DebugInfo *info, uint64_t address, Dwarf_Die *unit)
{
    if (!info->units) {
        if (dwarf_addrdie(info->dwarf, address, unit) && die_holds(unit, address))
            return true;
        info->units = g_array_new(false, false, sizeof(UnitRange));
        for (Dwarf_CU *next = NULL; dwarf_get_units(info->dwarf, next, &next, NULL, NULL, unit, NULL) == 0;)
            add_spans(info->units, unit);
        g_array_sort(info->units, compare_spans);
    }
    return find_span(info->units, address, unit);
}

static void add_function(Dwarf_Die *die, void *spans)
{
    if (dwarf_tag(die) == DW_TAG_subprogram)
        add_spans(spans, die);
}

static bool find_function(DebugInfo *info, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function)
{
    GArray *spans = g_hash_table_lookup(info->functions, unit->cu);
    if (!spans) {
        spans = g_array_new(false, false, sizeof(UnitRange));
        die_visit_unit(unit, add_function, spans);
        g_array_sort(spans, compare_spans);
        g_hash_table_insert(info->functions, unit->cu, spans);
    }
    return find_span(spans, address, function);
}

/* Moves `scope` to the inlined call directly in it that holds the address. */
static bool enter_inlined_call(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0;) {
        int tag = dwarf_tag(&child);
        if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
            !die_holds(&child, address)) {
            status = dwarf_siblingof(&child, &child);
        } else if (tag == DW_TAG_lexical_block) {
            status = dwarf_child(&child, &child);
        } else {
            *scope = child;
            return true;
        }
    }
    return false;
}

static SourceLine line_of_call(Dwarf_Die *call)
{
    Dwarf_Die unit;
    Dwarf_Files *files;
    uint64_t file, line;
    if (!die_number(call, DW_AT_call_file, &file) || !die_number(call, DW_AT_call_line, &line) ||
        dwarf_getsrcfiles(dwarf_diecu(call, &unit, NULL, NULL), &files, NULL) != 0)
        return (SourceLine){0};
    return (SourceLine){.file = dwarf_filesrc(files, file, NULL, NULL), .line = (uint32_t)line};
}

static SourceLine line_of_address(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (SourceLine){0};
    return (SourceLine){.file = dwarf_linesrc(row, NULL, NULL), .line = (uint32_t)line};
}

static const char *name_of(DebugInfo *info, Dwarf_Die *function)
{
    Dwarf_Die declaration = die_declaration(*function);
    if (!g_hash_table_contains(info->names, declaration.addr))
        g_hash_table_insert(info->names, declaration.addr, die_function_name(function));
    return g_hash_table_lookup(info->names, declaration.addr);
}

/* gcc splits a function in two, then may inline one half back into the other, as if called at its heading. */
static bool is_at_own_heading(Dwarf_Die *call, uint32_t line)
{
    uint64_t heading;
    return line == 0 || (die_number(call, DW_AT_decl_line, &heading) && heading == line);
}

static void source_line_clear(SourceLine *line)
{
    g_free(line->function);
}

GArray *source_lines_new(void)
{
    GArray *lines = g_array_new(false, true, sizeof(SourceLine));
    g_array_set_clear_func(lines, (GDestroyNotify)source_line_clear);
    return lines;
}

/* A source's path is stored as the compiler was given it, and so is often relative to where that ran. */
static GArray *complete_paths(DebugInfo *info, Dwarf_Die *unit, GArray *lines)
{
    Dwarf_Attribute found;
    const char *directory = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &found));
    for (guint i = 0; i < lines->len && directory && g_path_is_absolute(directory); i++) {
        SourceLine *line = &g_array_index(lines, SourceLine, i);
        if (line->file && !g_path_is_absolute(line->file)) {
            g_autofree char *path = g_canonicalize_filename(line->file, directory);
            line->file = g_string_chunk_insert_const(info->paths, path);
        }
    }
    return lines;
}

GArray *debug_info_lines(DebugInfo *info, uint64_t address)
{
    GArray *lines = source_lines_new();
    Dwarf_Die unit, scope;
    if (!info || !find_unit(info, address, &unit))
        return lines;

    bool has_function = find_function(info, &unit, address, &scope);
    const char *name = has_function ? name_of(info, &scope) : NULL;
    while (has_function && lines->len < DIE_MAX_DEPTH && enter_inlined_call(&scope, address)) {
        SourceLine call = line_of_call(&scope);
        const char *inlined_name = name_of(info, &scope);
        if (g_strcmp0(inlined_name, name) == 0 && is_at_own_heading(&scope, call.line))
            continue;
        call.function = g_strdup(name);
        g_array_prepend_val(lines, call);
        name = inlined_name;
    }
    SourceLine innermost = line_of_address(&unit, address);
    innermost.function = g_strdup(name);
    return complete_paths(info, &unit, g_array_prepend_val(lines, innermost));
}
