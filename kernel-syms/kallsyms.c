#include "kernel-syms/kallsyms.h"

#include "base/error.h"
#include "base/fd.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KERNEL_PAGE_SIZE = 4096, /* the smallest there is */
    MAX_FUNCTION_SIZE = 256 * 1024,
    NO_NAME = 0,
};

/* The file gives no sizes, so a function ends where the next symbol begins. Symbols that are not functions
 * are kept without a name until the sizes are known. */
typedef struct {
    uint64_t address;
    uint32_t name; /* offset of "FUNCTION\0MODULE\0" in `names` */
    union {
        uint32_t rank; /* while loading: of several names for one address, the lowest is shown */
        uint32_t size;
    };
} KallsymsSymbol;

struct Kallsyms {
    GArray *symbols; /* by address */
    GString *names;
};

typedef struct {
    uint64_t address;
    char type;
    const char *name;
    const char *module; /* empty in the kernel proper */
} KallsymsLine;

/* "ffffffffc0a41230 t ext4_sync_file.cold\t[ext4]" */
static bool parse_line(char *text, KallsymsLine *line)
{
    char *rest;
    line->address = strtoull(text, &rest, 16);
    if (rest == text || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return false;
    line->type = rest[1];
    char *name = rest + 3;
    char *module = strchr(name, '[');
    if (module)
        module[strcspn(module, "]\n")] = '\0';
    line->module = module ? module + 1 : "";
    name[strcspn(name, ".\t\n")] = '\0';
    line->name = name;
    /* Labels that begin with a dot or a dollar lie inside functions. */
    return *name && *name != '$';
}

static bool is_text(const KallsymsLine *line)
{
    return strchr("tTwW", line->type) != NULL;
}

/* The linker's section bounds, and the padding before each function, are listed as text too. */
static bool is_function(const KallsymsLine *line)
{
    static const char *const bounds[] = {"_text", "_stext", "_etext", "_sinittext", "_einittext", NULL};
    const char *name = line->name;
    return is_text(line) && !g_str_has_prefix(name, "__pfx_") && !g_str_has_prefix(name, "__cfi_") &&
           !g_str_has_suffix(name, "_text_start") && !g_str_has_suffix(name, "_text_end") &&
           !g_strv_contains(bounds, name);
}

/* Prefers the name that the kernel's source and its own stack traces use. */
static uint32_t rank_of(const KallsymsLine *line)
{
    bool is_variant = g_str_has_prefix(line->name, "__ia32_") || g_str_has_prefix(line->name, "__pi_");
    uint32_t underscores = MIN(strspn(line->name, "_"), 3);
    return (uint32_t)is_variant << 3 | (uint32_t)(line->type != 'T') << 2 | underscores;
}

static void add_symbol(Kallsyms *table, const KallsymsLine *line)
{
    KallsymsSymbol symbol = {.address = line->address, .name = NO_NAME, .rank = UINT32_MAX};
    if (is_function(line)) {
        symbol.name = table->names->len;
        symbol.rank = rank_of(line);
        g_string_append_len(table->names, line->name, strlen(line->name) + 1);
        g_string_append_len(table->names, line->module, strlen(line->module) + 1);
    }
    g_array_append_val(table->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
    const KallsymsSymbol *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static const char *module_of(const Kallsyms *table, const KallsymsSymbol *symbol)
{
    const char *name = table->names->str + symbol->name;
    return name + strlen(name) + 1;
}

/* Nothing marks the end of a module's last function. Modules do not share pages, so it gets the rest of its
 * page, and what follows stays unnamed. */
static uint32_t size_of(const Kallsyms *table, const KallsymsSymbol *symbol, const KallsymsSymbol *next)
{
    uint64_t rest_of_page = KERNEL_PAGE_SIZE - symbol->address % KERNEL_PAGE_SIZE;
    if (!next)
        return rest_of_page;
    uint64_t gap = next->address - symbol->address;
    bool same_module = next->name == NO_NAME || strcmp(module_of(table, symbol), module_of(table, next)) == 0;
    return same_module && gap <= MAX_FUNCTION_SIZE ? gap : MIN(gap, rest_of_page);
}

/* Leaves one named symbol per function, with its size. */
static void keep_functions(Kallsyms *table)
{
    g_array_sort(table->symbols, compare_symbols);
    const KallsymsSymbol *symbols = (const KallsymsSymbol *)table->symbols->data;
    size_t count = table->symbols->len;
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(KallsymsSymbol));
    for (size_t i = 0, next = 0; i < count; i = next) {
        while (next < count && symbols[next].address == symbols[i].address)
            next++;
        KallsymsSymbol function = symbols[i];
        if (function.name == NO_NAME)
            continue;
        function.size = size_of(table, &function, next < count ? &symbols[next] : NULL);
        g_array_append_val(functions, function);
    }
    g_array_unref(table->symbols);
    table->symbols = functions;
}

static bool read_symbols(Kallsyms *table, const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file)
        return error_fail(error, "cannot read %s: %s; run as root, outside any container that hides it", path,
                          g_strerror(errno));
    g_autofree char *text = NULL;
    size_t capacity = 0;
    while (getline(&text, &capacity, file) > 0) {
        KallsymsLine line;
        if (!parse_line(text, &line))
            continue;
        if (line.address == 0 && is_text(&line))
            return error_fail(
                error,
                "%s shows only zeros to this user; run as root (with CAP_SYSLOG, and kernel.kptr_restrict "
                "below 2), or run `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`",
                path);
        add_symbol(table, &line);
    }
    keep_functions(table);
    return table->symbols->len > 0 ||
           error_fail(error, "%s lists no functions; run outside any container that hides it", path);
}

Kallsyms *kallsyms_load(const char *path, GError **error)
{
    g_autoptr(Kallsyms) table = g_new(Kallsyms, 1);
    table->symbols = g_array_new(FALSE, FALSE, sizeof(KallsymsSymbol));
    table->names = g_string_new_len("", 1); /* so that no name is at NO_NAME */
    return read_symbols(table, path, error) ? g_steal_pointer(&table) : NULL;
}

void kallsyms_free(Kallsyms *table)
{
    g_array_unref(table->symbols);
    g_string_free(table->names, TRUE);
    g_free(table);
}

static int compare_address_to_symbol(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const KallsymsSymbol *symbol = element;
    return address < symbol->address ? -1 : address - symbol->address >= symbol->size;
}

bool kallsyms_find(const Kallsyms *table, uint64_t address, KernelSymbol *symbol)
{
    const KallsymsSymbol *found = bsearch(&address, table->symbols->data, table->symbols->len,
                                          sizeof(KallsymsSymbol), compare_address_to_symbol);
    if (!found)
        return false;
    const char *module = module_of(table, found);
    *symbol = (KernelSymbol){.function = table->names->str + found->name, .module = *module ? module : NULL};
    return true;
}

static bool is_exception_entry(const char *function)
{
    return g_str_has_prefix(function, "asm_") || g_str_has_prefix(function, "el1h_64_");
}

void kallsyms_name_chain(const Kallsyms *table, const uint64_t *addresses, size_t count,
                         KernelSymbol *symbols)
{
    for (size_t i = 0; i < count; i++) {
        /* A return address may lie just past a function that never returns, while an interrupted instruction
         * may be its function's first. */
        bool is_return_address = i > 0 && !is_exception_entry(symbols[i - 1].function);
        if (!kallsyms_find(table, addresses[i] - is_return_address, &symbols[i]))
            symbols[i] = (KernelSymbol){.function = KERNEL_UNNAMED};
    }
}
