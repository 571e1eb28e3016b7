#include "runtime/python/attributes.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_ATTRIBUTES = 64,
    MAX_ITEMS = 16384,
    MAX_BASES = 16,
    OBJECT_MEMBER = 16, /* Py_T_OBJECT_EX, the type of a slot */
    /* A dict's keys before 3.11, which no installed header declares. */
    OLD_KEYS_SIZE = 8,
    OLD_KEYS_COUNT = 32,
    OLD_KEYS_INDICES = 40,
    GENERAL_KEYS = 0, /* a kind whose entries begin with a hash, as all did before 3.11 */
};

/* Instances of a class share their keys as long as they can. */
typedef struct {
    uint64_t keys;
    uint64_t values; /* 0 if they are in the keys' entries */
} AttributeTable;

/* Each is a key and then a value. */
typedef struct {
    uint64_t first;
    uint64_t stride;
    uint64_t count;
} KeyEntries;

static AttributeTable table_of_dict(const PythonProcess *process, uint64_t dict)
{
    const PythonOffsets *at = &process->layout.at;
    return (AttributeTable){
        .keys = python_read_word(process, dict + at->dict_keys),
        .values = python_read_word(process, dict + at->dict_values),
    };
}

/* From 3.11 an instance gets a dict only if one is asked for. */
static AttributeTable table_of(const PythonProcess *process, uint64_t instance)
{
    const PythonOffsets *at = &process->layout.at;
    int minor = process->layout.minor;
    uint64_t type = python_read_word(process, instance + at->object_type);
    uint64_t slot = minor < 11 ? instance + python_read_word(process, type + at->type_dict_offset)
                               : instance - at->dict_before_object;
    uint64_t dict = python_read_word(process, slot);
    if (minor < 11 || peek_is_pointer(dict))
        return table_of_dict(process, dict);
    return (AttributeTable){
        .keys = python_read_word(process, type + at->type_keys),
        .values = minor == 11   ? python_read_word(process, slot - WORD)
                  : minor == 12 ? dict + 1
                                : instance + python_read_word(process, type + at->type_basic_size),
    };
}

static KeyEntries entries_of(const PythonProcess *process, uint64_t keys)
{
    const PythonOffsets *at = &process->layout.at;
    PythonRecord header;
    if (!python_read_record(process, keys, &header))
        return (KeyEntries){0};
    if (process->layout.minor < 11) {
        uint64_t size = python_u64(&header, OLD_KEYS_SIZE), index_bytes = size <= UINT8_MAX ? size : 2 * size;
        return (KeyEntries){
            .first = keys + OLD_KEYS_INDICES + index_bytes + WORD,
            .stride = 3 * WORD,
            .count = python_u64(&header, OLD_KEYS_COUNT),
        };
    }
    uint64_t index_bytes = UINT64_C(1) << python_u8(&header, at->keys_log2_index_bytes) % 64;
    uint64_t hash_size = python_u8(&header, at->keys_kind) == GENERAL_KEYS ? WORD : 0;
    return (KeyEntries){
        .first = keys + at->keys_indices + index_bytes + hash_size,
        .stride = hash_size + 2 * WORD,
        .count = python_u64(&header, at->keys_count),
    };
}

/* Where the value of an entry lies in any table with those keys. */
typedef struct {
    uint64_t index;
    uint64_t entry; /* 0 if there is none */
} KeyPlace;

static KeyPlace find_key(PythonProcess *process, uint64_t keys, const char *name, uint64_t most)
{
    KeyEntries entries = entries_of(process, keys);
    for (uint64_t i = 0; i < MIN(entries.count, most); i++) {
        uint64_t entry = entries.first + i * entries.stride;
        g_autofree char *key = python_read_str(process, python_read_word(process, entry));
        if (g_strcmp0(key, name) == 0)
            return (KeyPlace){.index = i, .entry = entry};
    }
    return (KeyPlace){0};
}

static uint64_t value_at(const PythonProcess *process, AttributeTable table, KeyPlace place)
{
    if (!place.entry)
        return 0;
    return python_read_word(process, table.values
                                         ? table.values + process->layout.at.values_items + place.index * WORD
                                         : place.entry + WORD);
}

uint64_t python_attribute(PythonProcess *process, uint64_t instance, const char *name)
{
    AttributeTable table = table_of(process, instance);
    return value_at(process, table, find_key(process, table.keys, name, MAX_ATTRIBUTES));
}

uint64_t python_dict_item(PythonProcess *process, uint64_t dict, const char *name)
{
    AttributeTable table = table_of_dict(process, dict);
    return value_at(process, table, find_key(process, table.keys, name, MAX_ITEMS));
}

/* As PyMemberDef, which is part of the stable ABI. */
typedef struct {
    uint64_t name;
    int32_t type, padding;
    uint64_t offset;
    uint64_t flags_and_doc[2];
} MemberDefinition;

/* The offset in its instances, or 0. */
static uint64_t find_slot(const PythonProcess *process, uint64_t type, const char *name)
{
    const PythonOffsets *at = &process->layout.at;
    for (int depth = 0; type && depth < MAX_BASES;
         depth++, type = python_read_word(process, type + at->type_base)) {
        MemberDefinition members[MAX_ATTRIBUTES];
        uint64_t address = python_read_word(process, type + at->type_members);
        size_t size = address ? address_space_read(process->space, address, members, sizeof members) : 0;
        for (size_t i = 0; i < size / sizeof *members && members[i].name; i++) {
            char text[32] = "";
            address_space_read(process->space, members[i].name, text, sizeof text - 1);
            if (members[i].type == OBJECT_MEMBER && g_str_equal(text, name))
                return members[i].offset;
        }
    }
    return 0;
}

/* For a type or a table's keys. A new one is zeroed. */
static KeyPlace *remembered_place(PythonProcess *process, uint64_t owner, const char *name, bool *is_new)
{
    void *key = GSIZE_TO_POINTER(owner ^ (uint64_t)g_str_hash(name) << 32);
    KeyPlace *place = g_hash_table_lookup(process->member_places, key);
    *is_new = !place;
    if (!place)
        g_hash_table_insert(process->member_places, key, place = g_new0(KeyPlace, 1));
    return place;
}

uint64_t python_member(PythonProcess *process, uint64_t instance, const char *name)
{
    bool is_new;
    uint64_t type = python_read_word(process, instance + process->layout.at.object_type);
    KeyPlace *slot = remembered_place(process, type, name, &is_new);
    if (is_new)
        slot->index = find_slot(process, type, name);
    if (slot->index)
        return python_read_word(process, instance + slot->index);
    AttributeTable table = table_of(process, instance);
    KeyPlace *place = remembered_place(process, table.keys, name, &is_new);
    if (is_new)
        *place = find_key(process, table.keys, name, MAX_ATTRIBUTES);
    return value_at(process, table, *place);
}
