/* The descriptors are StructType and StructField of Go's package internal/abi. */
#include "runtime/go/go_layout.h"

enum {
    WORD = sizeof(uint64_t),

    TYPE_KIND = 23,
    STRUCT_FIELDS = 56, /* a slice: its address, length and capacity */
    STRUCT_TYPE_SIZE = 80,
    KIND_MASK = 31,
    KIND_POINTER = 22,
    KIND_STRUCT = 25,
    POINTER_TARGET = 48,

    FIELD_TYPE = 8,
    FIELD_OFFSET = 16,
    FIELD_SIZE = 24,
    MAX_FIELDS = 256,

    STRING_SIZE = 16,
};

typedef struct {
    const ElfFile *file;
    unsigned offset_shift; /* Go 1.18 keeps a flag in the lowest bit of each offset */
    bool failed;           /* it stays set, as a Cursor's does */
} GoTypes;

typedef struct {
    uint64_t type; /* the address of its descriptor; 0 if there is no such field */
    uint64_t offset;
} GoField;

static uint64_t word_at(const GoTypes *types, uint64_t address)
{
    Cursor bytes = elf_file_at(types->file, address);
    return cursor_u64(&bytes);
}

static unsigned kind_of(const GoTypes *types, uint64_t type)
{
    Cursor bytes = elf_file_at(types->file, type + TYPE_KIND);
    return cursor_u8(&bytes) & KIND_MASK;
}

static uint64_t size_of(const GoTypes *types, uint64_t type)
{
    return word_at(types, type);
}

static bool begins_with(Cursor bytes, const char *text, size_t length)
{
    const uint8_t *start = cursor_take(&bytes, length);
    return start && memcmp(start, text, length) == 0;
}

/* A name is a byte of flags, a length and the text. */
static bool is_named(const GoTypes *types, uint64_t field, const char *name, size_t length)
{
    Cursor bytes = elf_file_at(types->file, word_at(types, field));
    cursor_u8(&bytes);
    return cursor_varint(&bytes) == length && begins_with(bytes, name, length);
}

/* `path` is as in "sched.sp". */
static GoField find_field(const GoTypes *types, uint64_t type, const char *path)
{
    uint64_t field = word_at(types, type + STRUCT_FIELDS),
             count = word_at(types, type + STRUCT_FIELDS + WORD);
    if (kind_of(types, type) != KIND_STRUCT || count > MAX_FIELDS)
        return (GoField){0};
    size_t length = strcspn(path, ".");
    for (; count > 0; count--, field += FIELD_SIZE) {
        if (!is_named(types, field, path, length))
            continue;
        GoField found = {.type = word_at(types, field + FIELD_TYPE)};
        if (path[length] == '.')
            found = find_field(types, found.type, path + length + 1);
        found.offset += word_at(types, field + FIELD_OFFSET) >> types->offset_shift;
        return found;
    }
    return (GoField){0};
}

static uint32_t offset_of(GoTypes *types, uint64_t type, const char *path, uint64_t size)
{
    GoField field = find_field(types, type, path);
    types->failed |= !field.type || size_of(types, field.type) != size || field.offset > GO_MAX_STRUCT_SIZE ||
                     field.offset + size > size_of(types, type);
    return (uint32_t)field.offset;
}

/* From Go 1.26, some pointers are wrapped in structs. */
static uint32_t pointer_offset(GoTypes *types, uint64_t type, const char *path, const char *wrapped_path)
{
    return offset_of(types, type, find_field(types, type, wrapped_path).type ? wrapped_path : path, WORD);
}

static uint32_t struct_size(GoTypes *types, uint64_t type)
{
    types->failed |= size_of(types, type) > GO_MAX_STRUCT_SIZE;
    return (uint32_t)size_of(types, type);
}

/* The fields of a named struct follow its descriptor closely, which few other bytes can feign. */
static bool looks_like_struct(const uint8_t *bytes, uint64_t address)
{
    const uint64_t most_between = 64;
    return go_word(bytes, STRUCT_FIELDS) - (address + STRUCT_TYPE_SIZE) <= most_between &&
           (bytes[TYPE_KIND] & KIND_MASK) == KIND_STRUCT;
}

/* The first struct that has both fields, or 0. */
static uint64_t find_struct(const GoTypes *types, const char *field, const char *other_field)
{
    static const char *const sections[] = {".go.type", ".data.rel.ro", ".rodata"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        GElf_Shdr section;
        if (!elf_file_section(types->file, sections[i], &section))
            continue;
        Cursor bytes = elf_file_section_bytes(types->file, sections[i]);
        for (size_t offset = 0; offset + STRUCT_TYPE_SIZE <= bytes.left; offset += WORD) {
            uint64_t type = section.sh_addr + offset;
            if (looks_like_struct(bytes.next + offset, type) && find_field(types, type, field).type &&
                find_field(types, type, other_field).type)
                return type;
        }
    }
    return 0;
}

static void read_g(GoLayout *layout, GoTypes *types, uint64_t g)
{
    layout->g.size = struct_size(types, g);
    layout->g.stack_low = offset_of(types, g, "stack.lo", WORD);
    layout->g.stack_high = offset_of(types, g, "stack.hi", WORD);
    layout->g.sp = offset_of(types, g, "sched.sp", WORD);
    layout->g.pc = offset_of(types, g, "sched.pc", WORD);
    layout->g.status = offset_of(types, g, "atomicstatus", sizeof(uint32_t));
    layout->g.id = offset_of(types, g, "goid", WORD);
    layout->g.wait_reason = offset_of(types, g, "waitreason", 1);
    layout->g.stops = offset_of(types, g, "trackingSeq", 1);
    layout->g.created_at = offset_of(types, g, "gopc", WORD);
    layout->g.start = offset_of(types, g, "startpc", WORD);
    layout->g.waiting = offset_of(types, g, "waiting", WORD);
}

static void read_sudog(GoLayout *layout, GoTypes *types, uint64_t pointer)
{
    types->failed |= kind_of(types, pointer) != KIND_POINTER;
    uint64_t sudog = word_at(types, pointer + POINTER_TARGET);
    layout->sudog.size = struct_size(types, sudog);
    layout->sudog.g = offset_of(types, sudog, "g", WORD);
    layout->sudog.element = pointer_offset(types, sudog, "elem", "elem.vu");
    layout->sudog.channel = pointer_offset(types, sudog, "c", "c.maybeTraceablePtr.vu");
}

static void read_poll_desc(GoLayout *layout, GoTypes *types, uint64_t desc)
{
    layout->poll_desc.size = struct_size(types, desc);
    layout->poll_desc.self = offset_of(types, desc, "self", WORD);
    layout->poll_desc.fd = offset_of(types, desc, "fd", WORD);
    layout->poll_desc.reader = offset_of(types, desc, "rg", WORD);
    layout->poll_desc.writer = offset_of(types, desc, "wg", WORD);
}

/* A string is an address and a length. */
static Cursor text_of(const ElfFile *file, const uint8_t *string)
{
    uint64_t length = go_word(string, WORD);
    Cursor bytes = length < GO_WAIT_REASON_SIZE ? elf_file_at(file, go_word(string, 0)) : (Cursor){0};
    return cursor_over(bytes.next, length <= bytes.left ? length : 0);
}

static bool string_equals(const ElfFile *file, const uint8_t *string, const char *text)
{
    return go_word(string, WORD) == strlen(text) && begins_with(text_of(file, string), text, strlen(text));
}

/* Their numbers change between releases, but for the first three. Nothing gives the length of the array, so
 * the last entries may be other strings, whose numbers no goroutine has. */
static bool read_wait_reasons(GoLayout *layout, const ElfFile *file)
{
    Cursor data = elf_file_section_bytes(file, ".data");
    for (; data.left >= 3 * STRING_SIZE; cursor_u64(&data)) {
        if (!string_equals(file, data.next + STRING_SIZE, "GC assist marking") ||
            !string_equals(file, data.next + 2 * STRING_SIZE, "IO wait"))
            continue;
        for (size_t i = 1; i < MIN(GO_WAIT_REASONS, data.left / STRING_SIZE); i++) {
            Cursor text = text_of(file, data.next + i * STRING_SIZE);
            if (text.left > 0)
                memcpy(layout->wait_reasons[i], text.next, text.left);
        }
        return true;
    }
    return false;
}

/* It takes no room in the file, so elf_file_section passes over it. */
static bool find_variables(GoLayout *layout, const ElfFile *file)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            g_strcmp0(elf_strptr(file->elf, names, header.sh_name), ".bss") == 0)
            layout->variables = (CodeRange){.start = header.sh_addr, .end = header.sh_addr + header.sh_size};
    }
    return layout->variables.start < layout->variables.end;
}

bool go_layout_read(GoLayout *layout, const ElfFile *file)
{
    *layout = (GoLayout){0};
    GoTypes types = {.file = file};
    uint64_t g = find_struct(&types, "stackguard0", "goid");
    types.offset_shift = find_field(&types, g, "stack.hi").offset == 2 * WORD;
    read_g(layout, &types, g);
    read_sudog(layout, &types, find_field(&types, g, "waiting").type);
    read_poll_desc(layout, &types, find_struct(&types, "rseq", "rg"));
    return !types.failed && read_wait_reasons(layout, file) && find_variables(layout, file);
}
