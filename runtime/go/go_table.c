/* The layouts are those of pcHeader, _func, inlinedCall and moduledata in Go's runtime package. */
#include "runtime/go/go_table.h"

#include <string.h>

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    PCDATA_INLINE_INDEX = 2,
    FUNCDATA_INLINE_TREE = 3,
    MODULEDATA_MINPC_WORD = 20,
    MODULEDATA_TEXT_WORD = 22,
    MODULEDATA_WORDS = 64,
    CHECKED_INLINE_TREES = 32,
    WORD = sizeof(uint64_t),
};
#define NO_OFFSET UINT32_MAX

typedef struct {
    uint32_t magic;
    size_t function_flags_offset;
    size_t inlined_call_size;
    size_t inlined_name_offset; /* the address of the call comes next */
} Layout;

static const Layout layouts[] = {
    {0xfffffff0, 37, 20, 12}, /* Go 1.18 */
    {0xfffffff1, 41, 16, 4},  /* Go 1.20 */
};

struct GoTable {
    const Layout *layout;
    unsigned instruction_size;
    uint64_t function_count;
    uint64_t text_start;
    Cursor names;
    Cursor file_lists;
    Cursor file_names;
    Cursor values;
    Cursor functions;
    Cursor funcdata;
};

static Cursor skip(Cursor bytes, uint64_t offset)
{
    return cursor_take(&bytes, offset) ? bytes : (Cursor){.failed = true};
}

static uint32_t u32_at(Cursor bytes, uint64_t offset)
{
    bytes = skip(bytes, offset);
    return cursor_u32(&bytes);
}

static uint64_t word_at(Cursor bytes, uint64_t position)
{
    bytes = skip(bytes, position * WORD);
    return cursor_u64(&bytes);
}

static const char *text_at(Cursor bytes, uint64_t offset)
{
    bytes = skip(bytes, offset);
    return bytes.left > 0 && memchr(bytes.next, '\0', bytes.left) ? (const char *)bytes.next : NULL;
}

static bool read_header(GoTable *table, Cursor bytes)
{
    Cursor header = bytes;
    uint32_t magic = cursor_u32(&header);
    table->layout = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        if (layouts[i].magic == magic)
            table->layout = &layouts[i];
    if (!table->layout || cursor_u16(&header) != 0)
        return false;
    table->instruction_size = cursor_u8(&header);
    unsigned pointer_size = cursor_u8(&header);
    table->function_count = cursor_u64(&header);
    cursor_u64(&header);
    table->text_start = cursor_u64(&header);
    table->names = skip(bytes, cursor_u64(&header));
    table->file_lists = skip(bytes, cursor_u64(&header));
    table->file_names = skip(bytes, cursor_u64(&header));
    table->values = skip(bytes, cursor_u64(&header));
    table->functions = skip(bytes, cursor_u64(&header));
    return pointer_size == WORD && table->function_count < table->functions.left / WORD;
}

/* Its address, or 0. An external linker merges it into a larger section. */
static uint64_t find_header(GoTable *table, const ElfFile *file)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        GElf_Shdr section;
        if (!elf_file_section(file, sections[i], &section))
            continue;
        Cursor bytes = elf_file_section_bytes(file, sections[i]);
        for (size_t offset = 0; offset < bytes.left; offset += WORD)
            if (read_header(table, skip(bytes, offset)))
                return section.sh_addr + offset;
    }
    return 0;
}

/* It begins with pointers to the header and to the names. */
static Cursor find_moduledata(const ElfFile *file, uint64_t header)
{
    static const char *const sections[] = {".go.module", ".noptrdata"};
    const uint64_t names_offset_word = 4;
    const uint64_t start[] = {header, header + word_at(elf_file_at(file, header), names_offset_word)};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        Cursor bytes = elf_file_section_bytes(file, sections[i]);
        const uint8_t *found = bytes.left > 0 ? memmem(bytes.next, bytes.left, start, sizeof start) : NULL;
        if (found)
            return skip(bytes, (uint64_t)(found - bytes.next));
    }
    return (Cursor){0};
}

static bool read_function(const GoTable *table, Cursor record, GoFunction *function)
{
    Cursor rest = skip(record, table->layout->function_flags_offset);
    uint8_t flags = cursor_u8(&rest);
    cursor_u8(&rest);
    uint8_t funcdata_count = cursor_u8(&rest);
    uint64_t pcdata_count = u32_at(record, 28);
    *function = (GoFunction){
        .entry = table->text_start + u32_at(record, 0),
        .name = text_at(table->names, u32_at(record, 4)),
        .frame_sizes = u32_at(record, 16),
        .files = u32_at(record, 20),
        .lines = u32_at(record, 24),
        .first_file = u32_at(record, 32),
        .is_root = flags & FLAG_TOP_FRAME,
        .switches_stack = flags & FLAG_WRITES_SP,
        .inline_indexes =
            pcdata_count > PCDATA_INLINE_INDEX ? u32_at(rest, PCDATA_INLINE_INDEX * sizeof(uint32_t)) : 0,
        .inline_tree = funcdata_count > FUNCDATA_INLINE_TREE
                           ? u32_at(rest, (pcdata_count + FUNCDATA_INLINE_TREE) * sizeof(uint32_t))
                           : NO_OFFSET,
    };
    return function->name && !rest.failed;
}

/* The table has pairs of a start and a record's offset; one more start marks the end. */
static bool function_number(const GoTable *table, uint64_t number, GoFunction *function)
{
    uint32_t record = u32_at(table->functions, number * WORD + sizeof(uint32_t));
    bool found = read_function(table, skip(table->functions, record), function);
    function->end = table->text_start + u32_at(table->functions, (number + 1) * WORD);
    return found && function->entry == table->text_start + u32_at(table->functions, number * WORD);
}

uint64_t go_table_start(const GoTable *table)
{
    return table->text_start + u32_at(table->functions, 0);
}

bool go_table_function_at(const GoTable *table, uint64_t address, GoFunction *function)
{
    uint64_t offset = address - table->text_start, low = 0, high = table->function_count;
    if (offset < u32_at(table->functions, 0) || offset >= u32_at(table->functions, high * WORD))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (u32_at(table->functions, middle * WORD) <= offset)
            low = middle;
        else
            high = middle;
    }
    return function_number(table, low, function);
}

/* A table is pairs of a change in the value and the length of code that the value holds for. -1 if none. */
static int32_t value_at(const GoTable *table, const GoFunction *function, uint32_t offset, uint64_t address)
{
    Cursor pairs = skip(table->values, offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->entry; offset != 0;) {
        uint32_t change = (uint32_t)cursor_varint(&pairs);
        if (pairs.failed || (change == 0 && end != function->entry))
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += cursor_varint(&pairs) * table->instruction_size;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_table_frame_size(const GoTable *table, const GoFunction *function, uint64_t address)
{
    return value_at(table, function, function->frame_sizes, address);
}

/* False unless it names a function, and a call inside this one. */
static bool read_inlined_call(const GoTable *table, const GoFunction *function, int32_t index, GoLine *line)
{
    const Layout *layout = table->layout;
    Cursor call = skip(table->funcdata, function->inline_tree + index * layout->inlined_call_size +
                                            layout->inlined_name_offset);
    uint32_t name_offset = cursor_u32(&call);
    *line = (GoLine){.function = text_at(table->names, name_offset),
                     .inlined_at = function->entry + cursor_u32(&call)};
    return !call.failed && line->function && (name_offset == 0 || line->function[-1] == '\0') &&
           line->inlined_at < function->end;
}

GoLine go_table_line(const GoTable *table, const GoFunction *function, uint64_t address)
{
    GoLine line = {.function = function->name};
    int32_t inlined = value_at(table, function, function->inline_indexes, address);
    /* The line would belong to a function other than the one named. */
    if (inlined >= 0 && !read_inlined_call(table, function, inlined, &line))
        return (GoLine){.function = function->name};
    int32_t file = value_at(table, function, function->files, address);
    int32_t number = value_at(table, function, function->lines, address);
    if (file >= 0 && number > 0) {
        uint64_t position = (uint64_t)function->first_file + (uint64_t)file;
        line.file = text_at(table->file_names, u32_at(table->file_lists, position * sizeof(uint32_t)));
        line.line = (uint32_t)number;
    }
    return line;
}

/* The first call in each tree is made by the function itself. A run of zeros would pass that test, so the
 * names must also differ. */
static bool has_sound_inline_trees(const GoTable *table)
{
    unsigned checked = 0;
    bool names_vary = false;
    for (uint64_t i = 0; i < table->function_count && checked < CHECKED_INLINE_TREES; i++) {
        GoFunction function;
        GoLine call;
        if (!function_number(table, i, &function))
            return false;
        if (function.inline_tree == NO_OFFSET)
            continue;
        if (!read_inlined_call(table, &function, 0, &call) ||
            value_at(table, &function, function.inline_indexes, call.inlined_at) >= 0)
            return false;
        names_vary |= call.function != (const char *)table->names.next;
        checked++;
    }
    return names_vary;
}

/* Releases with one magic number differ in the offset of moduledata.gofunc, so try each word. */
static Cursor find_funcdata(GoTable table, const ElfFile *file, Cursor moduledata)
{
    for (size_t word = MODULEDATA_TEXT_WORD; word < MODULEDATA_WORDS; word++) {
        table.funcdata = elf_file_at(file, word_at(moduledata, word));
        if (table.funcdata.left > 0 && has_sound_inline_trees(&table))
            return table.funcdata;
    }
    return (Cursor){0};
}

/* A release could change the records and keep the magic number. runtime.goexit shows where the flags are. */
static bool has_sound_records(const GoTable *table)
{
    bool has_goexit = false;
    for (uint64_t i = 0; i < table->function_count; i++) {
        GoFunction function;
        if (!function_number(table, i, &function))
            return false;
        if (strcmp(function.name, "runtime.goexit") != 0)
            continue;
        if (function.is_root && go_table_frame_size(table, &function, function.entry) == 0)
            return true;
        has_goexit = true;
    }
    return !has_goexit;
}

static bool read_table(GoTable *table, const ElfFile *file)
{
    uint64_t header = find_header(table, file);
    if (header == 0)
        return false;
    Cursor moduledata = find_moduledata(file, header);
    if (table->text_start == 0) {
        table->text_start = word_at(moduledata, MODULEDATA_TEXT_WORD);
        if (go_table_start(table) != word_at(moduledata, MODULEDATA_MINPC_WORD))
            return false;
    }
    if (elf_file_code_around(file, go_table_start(table)).size == 0 || !has_sound_records(table))
        return false;
    table->funcdata = find_funcdata(*table, file, moduledata);
    return true;
}

GoTable *go_table_new(const ElfFile *file)
{
    if (!elf_file_section(file, ".go.buildinfo", NULL))
        return NULL;
    GoTable table = {0};
    return read_table(&table, file) ? g_memdup2(&table, sizeof table) : g_new0(GoTable, 1);
}

bool go_table_is_known(const GoTable *table)
{
    return table->layout != NULL;
}

const char *go_table_loss(const GoTable *table)
{
    if (!go_table_is_known(table))
        return "its stacks may be cut short or lack names";
    return table->funcdata.left > 0 ? NULL : "its inlined functions are not shown";
}
