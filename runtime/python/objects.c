#include "runtime/python/objects.h"

#include <string.h>

enum {
    MAX_CHARACTERS = 1024,
    MAX_TYPE_NAME = 31,
    MAX_BLOCK_SIZE = 4 << 20,
    /* Python keeps a file name's byte that is not UTF-8 as this plus the byte. */
    ESCAPED_BYTES = 0xdc00,
};

static const char *const type_names[PYTHON_TYPE_COUNT] = {
    [PYTHON_CODE] = "code",           [PYTHON_STR] = "str", [PYTHON_BYTES] = "bytes", [PYTHON_INT] = "int",
    [PYTHON_RLOCK] = "_thread.RLock",
};

uint64_t python_u64(const PythonRecord *record, size_t offset)
{
    return peek_field(record, sizeof *record, offset, sizeof(uint64_t));
}

uint32_t python_u32(const PythonRecord *record, size_t offset)
{
    return peek_field(record, sizeof *record, offset, sizeof(uint32_t));
}

uint8_t python_u8(const PythonRecord *record, size_t offset)
{
    return peek_field(record, sizeof *record, offset, sizeof(uint8_t));
}

bool python_read_record(const PythonProcess *process, uint64_t address, PythonRecord *record)
{
    return peek_structure(process->space, address, record, sizeof *record) > 0;
}

uint64_t python_read_word(const PythonProcess *process, uint64_t address)
{
    return peek_is_pointer(address) ? peek_word(process->space, address) : 0;
}

/* By name and not by symbol, since a program that embeds libpython may have its own copy of a type. */
static bool is_type(PythonProcess *process, uint64_t address, PythonType type)
{
    if (process->types[type])
        return address == process->types[type];
    char name[16] = "";
    uint64_t text = python_read_word(process, address + process->layout.at.type_name);
    if (!text || !address_space_read(process->space, text, name, sizeof name - 1) ||
        strcmp(name, type_names[type]) != 0)
        return false;
    process->types[type] = address;
    return true;
}

bool python_read_object(PythonProcess *process, uint64_t address, PythonType type, PythonRecord *object)
{
    return python_read_record(process, address, object) &&
           is_type(process, python_u64(object, process->layout.at.object_type), type);
}

const char *python_type_name(PythonProcess *process, uint64_t address)
{
    const PythonOffsets *at = &process->layout.at;
    uint64_t type = peek_is_pointer(address) ? python_read_word(process, address + at->object_type) : 0;
    char *name = g_hash_table_lookup(process->type_names, GSIZE_TO_POINTER(type));
    if (name)
        return name;
    name = g_malloc0(MAX_TYPE_NAME + 1);
    uint64_t text = type ? python_read_word(process, type + at->type_name) : 0;
    if (text)
        address_space_read(process->space, text, name, MAX_TYPE_NAME);
    g_hash_table_insert(process->type_names, GSIZE_TO_POINTER(type), name);
    return name;
}

GBytes *python_read_block(const PythonProcess *process, uint64_t address, uint64_t size)
{
    return size <= MAX_BLOCK_SIZE ? peek_block(process->space, address, size) : NULL;
}

/* Short contents came with the object. */
static GBytes *read_contents(const PythonProcess *process, uint64_t address, const PythonRecord *object,
                             size_t offset, uint64_t size)
{
    if (size <= sizeof object->bytes - offset)
        return g_bytes_new(object->bytes + offset, size);
    return python_read_block(process, address + offset, size);
}

GBytes *python_read_bytes(PythonProcess *process, uint64_t address)
{
    const PythonOffsets *at = &process->layout.at;
    PythonRecord object;
    if (!python_read_object(process, address, PYTHON_BYTES, &object))
        return NULL;
    return read_contents(process, address, &object, at->bytes_data, python_u64(&object, at->object_body));
}

static char *to_utf8(GBytes *characters, size_t width)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(characters, &size);
    GString *text = g_string_sized_new(size);
    for (size_t i = 0; i < size; i += width) {
        gunichar character = 0;
        memcpy(&character, bytes + i, width);
        if (character >= ESCAPED_BYTES + 0x80 && character <= ESCAPED_BYTES + 0xff)
            g_string_append_c(text, character - ESCAPED_BYTES);
        else
            g_string_append_unichar(text, character && g_unichar_validate(character) ? character : 0xfffd);
    }
    return g_string_free(text, false);
}

char *python_read_str(PythonProcess *process, uint64_t address)
{
    const PythonLayout *layout = &process->layout;
    PythonRecord object;
    if (!python_read_object(process, address, PYTHON_STR, &object))
        return NULL;
    uint32_t state = python_u32(&object, layout->at.string_state);
    size_t width = state >> layout->string_kind_bit & 7;
    if (!(state >> layout->string_compact_bit & 1) || (width != 1 && width != 2 && width != 4))
        return NULL;
    bool is_ascii = state >> layout->string_ascii_bit & 1;
    size_t offset = is_ascii ? layout->at.string_ascii_data : layout->at.string_wide_data;
    size_t length = MIN(python_u64(&object, layout->at.object_body), MAX_CHARACTERS);
    g_autoptr(GBytes) characters = read_contents(process, address, &object, offset, length * width);
    return characters ? to_utf8(characters, width) : NULL;
}
