#include "unwind/symbols/function_list.h"

#include "base/clock.h"
#include "unwind/elf/demangle.h"
#include "unwind/symbols/die.h"
#include "unwind/symbols/module_names.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <link.h>
#include <string.h>

enum {
    INLINE_SEARCH_MS = 2000, /* of CPU time, for each file */
};

struct FunctionList {
    CodeModule *module;
    ModuleNames *names; /* these three are made when first needed */
    GArray *entries;
    GHashTable *inliners; /* a function's name to that of one which holds a copy of it */
};

FunctionList *function_list_open(const RuntimeType *const *runtimes, Fd fd, const char *root,
                                 const char *path)
{
    elf_file_set_up();
    ElfFile *file = elf_file_open(fd);
    if (!file)
        return NULL;
    FunctionList *list = g_new0(FunctionList, 1);
    list->module = g_new(CodeModule, 1);
    *list->module = (CodeModule){
        .name = g_path_get_basename(path), .path = g_strdup(path), .root = g_strdup(root), .name_file = file};
    module_attach_runtime(list->module, runtimes, 0, NULL);
    return list;
}

void function_list_free(FunctionList *list)
{
    g_clear_pointer(&list->inliners, g_hash_table_unref);
    g_clear_pointer(&list->entries, g_array_unref);
    g_clear_pointer(&list->names, module_names_free);
    module_free(list->module);
    g_free(list);
}

static ModuleNames *names_of(FunctionList *list)
{
    if (!list->names)
        list->names = module_names_new(name_files_find(list->module, false));
    return list->names;
}

/* 0 unless the file has code there. */
static uint64_t file_offset_of(const FunctionList *list, uint64_t address)
{
    const Elf64_Phdr *segment = elf_file_segment_at(list->module->name_file, address);
    if (!segment || !(segment->p_flags & PF_X) || address - segment->p_vaddr >= segment->p_filesz)
        return 0;
    return address - segment->p_vaddr + segment->p_offset;
}

/* Nobody types "[abi:cxx11]". */
static char *without_abi_tags(char *name)
{
    for (char *tag, *end; name && (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
    return name;
}

static void add_entry(FunctionList *list, const Symbol *symbol, bool is_indirect)
{
    const CodeModule *module = list->module;
    RuntimeFunction function;
    uint64_t address = symbol->address;
    bool is_runtime = module_runtime_function(module, address, &function) && function.range.start == address;
    if (is_runtime)
        address = module->runtime->probe_address(module->runtime_state, address);
    uint64_t offset = file_offset_of(list, address);
    if (offset == 0)
        return;
    FunctionEntry entry = {is_runtime ? g_strdup(symbol->name) : without_abi_tags(demangle(symbol->name)),
                           symbol->name, offset, symbol->exported, is_indirect};
    g_array_append_val(list->entries, entry);
}

static void add_symbols(FunctionList *list, SymbolKind kind)
{
    size_t count;
    const Symbol *symbols = symbol_table_all(module_names_symbols(names_of(list), kind), &count);
    /* A symbol without a size may label data, which a breakpoint would corrupt. */
    for (size_t i = 0; i < count; i++)
        if (symbols[i].size > 0)
            add_entry(list, &symbols[i], kind == SYMBOLS_OF_RESOLVERS);
}

static void add_runtime_functions(FunctionList *list)
{
    const CodeModule *module = list->module;
    RuntimeFunction function;
    for (uint64_t address = module->runtime->first_function(module->runtime_state);
         module_runtime_function(module, address, &function) && function.range.end > address;
         address = function.range.end)
        add_entry(list, &(Symbol){.address = function.range.start, .name = function.name}, false);
}

static void entry_clear(FunctionEntry *entry)
{
    g_free(entry->name);
}

static bool has_private_entry(const GArray *entries)
{
    for (guint i = 0; i < entries->len; i++)
        if (!g_array_index(entries, FunctionEntry, i).is_exported)
            return true;
    return false;
}

const GArray *function_list_entries(FunctionList *list)
{
    if (list->entries)
        return list->entries;
    list->entries = g_array_new(false, false, sizeof(FunctionEntry));
    g_array_set_clear_func(list->entries, (GDestroyNotify)entry_clear);
    add_symbols(list, SYMBOLS_OF_CODE);
    add_symbols(list, SYMBOLS_OF_RESOLVERS);
    /* Symbols are better: a runtime's table may give a function and its ABI wrapper the same name. */
    if (list->module->runtime && list->module->runtime->first_function && !has_private_entry(list->entries))
        add_runtime_functions(list);
    return list->entries;
}

Cursor function_list_bytes_at(const FunctionList *list, uint64_t file_offset)
{
    Cursor bytes = list->module->name_file->bytes;
    return cursor_take(&bytes, file_offset) ? bytes : (Cursor){0};
}

bool function_list_is_stripped(FunctionList *list)
{
    return !has_private_entry(function_list_entries(list));
}

typedef struct {
    GHashTable *inliners;
    GHashTable *seen_origins;
    Dwarf_Die host; /* the latest function with code of its own */
} InlineSearch;

/* gcc splits a function in two, and often inlines the second half into the first again. */
static bool is_own_half(Dwarf_Die *inlined, Dwarf_Die *host)
{
    uint64_t call_line, own_line;
    return die_declaration(*inlined).addr == die_declaration(*host).addr &&
           die_number(inlined, DW_AT_call_line, &call_line) &&
           die_number(inlined, DW_AT_decl_line, &own_line) && call_line == own_line;
}

static void note_if_inlined(Dwarf_Die *die, void *context)
{
    InlineSearch *search = context;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_subprogram && (dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)))
        search->host = *die;
    if (tag != DW_TAG_inlined_subroutine || !search->host.addr || is_own_half(die, &search->host) ||
        !g_hash_table_add(search->seen_origins, die_declaration(*die).addr))
        return;
    g_autofree char *name = without_abi_tags(die_function_name(die));
    if (name && !g_hash_table_lookup(search->inliners, name))
        g_hash_table_insert(search->inliners, g_steal_pointer(&name),
                            without_abi_tags(die_function_name(&search->host)));
}

static void find_inliners(DebugInfo *info, GHashTable *inliners)
{
    g_autoptr(GHashTable) seen_origins = g_hash_table_new(NULL, NULL);
    InlineSearch search = {.inliners = inliners, .seen_origins = seen_origins};
    uint64_t deadline_ns = clock_thread_cpu_ns() + INLINE_SEARCH_MS * NS_PER_MS;
    Dwarf_Die unit;
    for (Dwarf_CU *next = NULL;
         clock_thread_cpu_ns() < deadline_ns &&
         dwarf_get_units(debug_info_dwarf(info), next, &next, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr)
            die_visit_unit(&unit, note_if_inlined, &search);
}

const char *function_list_inliner(FunctionList *list, const char *name)
{
    if (!list->inliners) {
        list->inliners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        DebugInfo *info = module_names_debug_info(names_of(list));
        if (info)
            find_inliners(info, list->inliners);
    }
    return g_hash_table_lookup(list->inliners, name);
}

uint64_t function_list_choice(const FunctionList *list, Fd fd, const FunctionEntry *indirect)
{
    /* The loader knows a file that it has loaded by its inode. */
    void *library = dlopen(fd_path(fd).text, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return 0;
    struct link_map *map;
    void *chosen = dlsym(library, indirect->name);
    bool is_known = chosen && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0;
    uint64_t offset = is_known ? file_offset_of(list, (uintptr_t)chosen - map->l_addr) : 0;
    dlclose(library);
    return offset;
}
