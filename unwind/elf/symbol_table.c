#include "unwind/elf/symbol_table.h"

#include <string.h>

enum {
    /* How many smaller symbols may lie inside a function and before the address. */
    MAX_NESTED = 16,
    MAX_REACH = 4096,
};

struct SymbolTable {
    SymbolKind kind;
    GArray *symbols;
};

static bool is_wanted(SymbolKind kind, const ElfFile *file, const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return false;
    if (kind == SYMBOLS_OF_DATA)
        return type == STT_OBJECT && symbol->st_size > 0;
    if (kind == SYMBOLS_OF_RESOLVERS)
        return type == STT_GNU_IFUNC;
    if (type != STT_NOTYPE)
        return type == STT_FUNC; /* an ifunc's symbol lies on its resolver */
    const Elf64_Phdr *segment = elf_file_segment_at(file, symbol->st_value);
    return segment && (segment->p_flags & PF_X);
}

/* Among exported symbols alone, the next one says nothing about where a function ends. */
static uint64_t reach_of(const ElfFile *file, const Elf64_Sym *symbol, bool exported)
{
    GElf_Shdr section;
    if (symbol->st_size > 0 || exported || !gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section))
        return 0;
    return MIN(section.sh_addr + section.sh_size - symbol->st_value, MAX_REACH);
}

/* ARM's $x and $d only mark where code and data begin. */
static bool is_mapping_symbol(const Elf64_Sym *symbol, const char *name)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE && name[0] == '$';
}

static void add_symbols(SymbolTable *table, const ElfFile *file, Cursor entries, Cursor names, bool exported)
{
    while (names.left > 0 && names.next[names.left - 1] != '\0')
        names.left--;
    for (const uint8_t *bytes; (bytes = cursor_take(&entries, sizeof(Elf64_Sym)));) {
        Elf64_Sym entry;
        memcpy(&entry, bytes, sizeof entry);
        if (entry.st_name == 0 || entry.st_name >= names.left || !is_wanted(table->kind, file, &entry) ||
            is_mapping_symbol(&entry, (const char *)names.next + entry.st_name))
            continue;
        Symbol symbol = {entry.st_value,
                         entry.st_size,
                         reach_of(file, &entry, exported),
                         (const char *)names.next + entry.st_name,
                         ELF64_ST_BIND(entry.st_info),
                         exported};
        g_array_append_val(table->symbols, symbol);
    }
}

static Cursor dynamic_table(const ElfFile *file, int64_t tag)
{
    const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    Cursor entries = segment ? elf_file_at(file, segment->p_vaddr) : (Cursor){0};
    for (int64_t found; (found = (int64_t)cursor_u64(&entries)) != DT_NULL;) {
        uint64_t address = cursor_u64(&entries);
        if (found == tag)
            return elf_file_at(file, address);
    }
    return (Cursor){0};
}

/* Only the hash tables tell how many dynamic symbols there are. */
static size_t count_dynamic_symbols(const ElfFile *file)
{
    Cursor classic = dynamic_table(file, DT_HASH);
    cursor_u32(&classic);
    if (!classic.failed)
        return cursor_u32(&classic);

    Cursor hash = dynamic_table(file, DT_GNU_HASH);
    uint32_t buckets = cursor_u32(&hash);
    size_t first_hashed = cursor_u32(&hash);
    size_t bloom_words = cursor_u32(&hash);
    cursor_take(&hash, sizeof(uint32_t) + bloom_words * sizeof(uint64_t));
    size_t last = first_hashed;
    for (uint32_t i = 0; i < buckets && !hash.failed; i++) {
        size_t chain_start = cursor_u32(&hash);
        last = MAX(last, chain_start);
    }
    cursor_take(&hash, (last - first_hashed) * sizeof(uint32_t));
    while (!(cursor_u32(&hash) & 1) && !hash.failed)
        last++;
    return hash.failed ? 0 : last + 1;
}

static void add_file(SymbolTable *table, const ElfFile *file)
{
    add_symbols(table, file, elf_file_section_bytes(file, ".symtab"), elf_file_section_bytes(file, ".strtab"),
                false);
    /* Found through the segments, which a memory image has too. */
    Cursor exported = dynamic_table(file, DT_SYMTAB);
    size_t size = count_dynamic_symbols(file) * sizeof(Elf64_Sym);
    exported.left = MIN(exported.left, size);
    add_symbols(table, file, exported, dynamic_table(file, DT_STRTAB), true);
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t first = ((const Symbol *)a)->address, second = ((const Symbol *)b)->address;
    return (first > second) - (first < second);
}

SymbolTable *symbol_table_new(SymbolKind kind, const ElfFile *const *files, size_t count)
{
    SymbolTable *table = g_new0(SymbolTable, 1);
    table->kind = kind;
    table->symbols = g_array_new(false, false, sizeof(Symbol));
    for (size_t i = 0; i < count; i++)
        if (files[i])
            add_file(table, files[i]);
    g_array_sort(table->symbols, compare_addresses);
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    if (!table)
        return;
    g_array_unref(table->symbols);
    g_free(table);
}

const Symbol *symbol_table_all(const SymbolTable *table, size_t *count)
{
    *count = table->symbols->len;
    return (const Symbol *)table->symbols->data;
}

Symbol symbol_table_named(const SymbolTable *table, const char *name)
{
    size_t count;
    const Symbol *symbols = symbol_table_all(table, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(symbols[i].name, name) == 0)
            return symbols[i];
    return (Symbol){0};
}

/* Among aliases: `read` over `__read`, `free` over `cfree`, `pwrite` over `pwrite64`. */
static bool is_more_public(const Symbol *a, const Symbol *b)
{
    const long differences[] = {
        (long)a->exported - (long)b->exported,
        (long)strspn(b->name, "_") - (long)strspn(a->name, "_"),
        (long)(b->binding == STB_LOCAL) - (long)(a->binding == STB_LOCAL),
        (long)strcspn(b->name, "@") - (long)strcspn(a->name, "@"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
        if (differences[i] != 0)
            return differences[i] > 0;
    return strcmp(a->name, b->name) < 0;
}

static bool holds(const Symbol *symbol, uint64_t address, uint64_t function_start, bool is_nearest)
{
    if (symbol->size > 0)
        return address - symbol->address < symbol->size;
    /* The rules of a signal trampoline begin a byte early. */
    if (function_start != 0)
        return symbol->address - function_start <= 1;
    return is_nearest && address - symbol->address < symbol->reach;
}

const Symbol *symbol_table_find(const SymbolTable *table, uint64_t address, uint64_t function_start)
{
    const Symbol *symbols = (const Symbol *)table->symbols->data;
    size_t after = 0;
    for (size_t high = table->symbols->len; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (symbols[middle].address <= address)
            after = middle + 1;
        else
            high = middle;
    }
    const Symbol *best = NULL;
    for (size_t i = after; i-- > 0;) {
        const Symbol *symbol = &symbols[i];
        if (best ? symbol->address != best->address : after - i > MAX_NESTED)
            break;
        if (holds(symbol, address, function_start, symbol->address == symbols[after - 1].address) &&
            (!best || is_more_public(symbol, best)))
            best = symbol;
    }
    return best;
}
