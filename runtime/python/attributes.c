#include "runtime/python/attributes.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_ATTRIBUTES = 64,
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
    if (minor < 11 || python_is_pointer(dict))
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

uint64_t python_attribute(PythonProcess *process, uint64_t instance, const char *name)
{
    AttributeTable table = table_of(process, instance);
    KeyEntries entries = entries_of(process, table.keys);
    for (uint64_t i = 0; i < MIN(entries.count, MAX_ATTRIBUTES); i++) {
        uint64_t entry = entries.first + i * entries.stride;
        g_autofree char *key = python_read_str(process, python_read_word(process, entry));
        if (g_strcmp0(key, name) == 0)
            return python_read_word(process, table.values
                                                 ? table.values + process->layout.at.values_items + i * WORD
                                                 : entry + WORD);
    }
    return 0;
}
