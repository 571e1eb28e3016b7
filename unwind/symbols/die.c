#include "unwind/symbols/die.h"

#include "unwind/elf/demangle.h"
#include "unwind/target/target_file.h"

#include <dwarf.h>

bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number)
{
    Dwarf_Attribute found;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), number) == 0;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target) != NULL;
}

static const char *die_text(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

bool die_holds(Dwarf_Die *die, uint64_t address)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 1 && start <= address && address < end)
            return true;
    return false;
}

/* libdw opens the path itself, and would block on a FIFO. It compares the file's id with the unit's. */
static bool has_split_file(Dwarf_Die *unit)
{
    Dwarf_Attribute found;
    const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &found)
                                            ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &found));
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &found));
    if (!name)
        return false;
    g_autofree char *path =
        g_build_filename(g_path_is_absolute(name) || !directory ? "" : directory, name, NULL);
    g_auto(Fd) fd = target_file_open("", path);
    return fd >= 0;
}

void die_visit_unit(Dwarf_Die *unit, void (*visit)(Dwarf_Die *die, void *context), void *context)
{
    Dwarf_Die path[DIE_MAX_DEPTH], split;
    if (has_split_file(unit) && dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
        split.cu)
        unit = &split;
    for (int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1; depth >= 0;) {
        visit(&path[depth], context);
        if (depth + 1 < DIE_MAX_DEPTH && dwarf_child(&path[depth], &path[depth + 1]) == 0)
            depth++;
        else
            while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
                depth--;
    }
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
    for (int hops = 0; hops < DIE_MAX_DEPTH; hops++) {
        Dwarf_Attribute link;
        if (!dwarf_attr(&die, DW_AT_abstract_origin, &link) && !dwarf_attr(&die, DW_AT_specification, &link))
            break;
        Dwarf_Die target;
        if (!dwarf_formref_die(&link, &target))
            break;
        die = target;
    }
    return die;
}

/* Moves `scope` to its child that is or holds `die`: entries are stored in the order of a descent. */
static bool step_toward(Dwarf_Die *scope, const Dwarf_Die *die)
{
    Dwarf_Die next;
    if (dwarf_child(scope, scope) != 0)
        return false;
    while (dwarf_siblingof(scope, &next) == 0 && next.addr <= die->addr)
        *scope = next;
    return scope->addr != die->addr;
}

static const char *scope_name(Dwarf_Die *scope, const char *function)
{
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return dwarf_diename(scope) ?: "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return dwarf_diename(scope)
                   ?: (g_str_has_prefix(function, "operator()") ? "{lambda}" : "{unnamed type}");
    case DW_TAG_subprogram:
        return dwarf_diename(scope);
    default:
        return NULL;
    }
}

static bool is_in_c(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}

char *die_function_name(Dwarf_Die *function)
{
    /* In C, a linkage name is an internal alias such as __GI_read. */
    const char *linkage_name =
        die_text(function, DW_AT_linkage_name) ?: die_text(function, DW_AT_MIPS_linkage_name);
    if (linkage_name && (g_str_has_prefix(linkage_name, "_Z") || g_str_has_prefix(linkage_name, "_R")))
        return demangle(linkage_name);
    const char *name = dwarf_diename(function);
    if (!name)
        return NULL;

    GString *whole = g_string_new(NULL);
    Dwarf_Die declaration = die_declaration(*function), scope;
    if (dwarf_diecu(&declaration, &scope, NULL, NULL) && !is_in_c(&scope)) {
        for (int depth = 0; depth < DIE_MAX_DEPTH && step_toward(&scope, &declaration); depth++)
            if (scope_name(&scope, name))
                g_string_append_printf(whole, "%s::", scope_name(&scope, name));
    }
    return g_string_free(g_string_append(whole, name), false);
}
