#include "unwind/symbols/member_path.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "unwind/symbols/die.h"

#include <dwarf.h>
#include <inttypes.h>

enum {
    /* Nothing leads from an address to its variable, and reading gigabytes would hold up all other names. */
    INDEX_CPU_BUDGET_S = 2
};

/* Go writes locations in a form from before DWARF 4, which libdw then refuses to decode. */
static bool address_in_block(Dwarf_Attribute *location, uint64_t *address)
{
    Dwarf_Block block;
    if (dwarf_formblock(location, &block) != 0)
        return false;
    Cursor bytes = cursor_over(block.data, block.length);
    bool is_address = cursor_u8(&bytes) == DW_OP_addr;
    *address = cursor_u64(&bytes);
    return is_address && !bytes.failed && bytes.left == 0;
}

static bool fixed_address(Dwarf_Die *variable, uint64_t *address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location))
        return false;
    if (dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return address_in_block(&location, address);
    *address = operations->number;
    if (operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index)
        return dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
               dwarf_formaddr(&indexed, address) == 0;
    return operations->atom == DW_OP_addr;
}

static void add_variable(Dwarf_Die *die, void *index)
{
    uint64_t address;
    if (dwarf_tag(die) == DW_TAG_variable && fixed_address(die, &address))
        g_hash_table_insert(index, GSIZE_TO_POINTER(address), g_memdup2(die, sizeof *die));
}

GHashTable *member_path_index(Dwarf *dwarf)
{
    GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    uint64_t deadline_ns = clock_thread_cpu_ns() + INDEX_CPU_BUDGET_S * NS_PER_S;
    Dwarf_Die unit;
    for (Dwarf_CU *next = NULL; clock_thread_cpu_ns() < deadline_ns &&
                                dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;)
        die_visit_unit(&unit, add_variable, index);
    return index;
}

typedef struct {
    Dwarf_Die type;
    uint64_t offset; /* into `type` */
    GString *path;
} Descent;

static bool type_of(Dwarf_Die *die, Dwarf_Die *type, uint64_t *size)
{
    return die_reference(die, DW_AT_type, type) && dwarf_peel_type(type, type) == 0 &&
           dwarf_aggregate_size(type, size) == 0 && *size > 0;
}

static bool is_reserved(const char *name)
{
    return name[0] == '_' && (name[1] == '_' || g_ascii_isupper(name[1]));
}

static bool enter_member(Descent *descent)
{
    Dwarf_Die member, type;
    for (int status = dwarf_child(&descent->type, &member); status == 0;
         status = dwarf_siblingof(&member, &member)) {
        uint64_t start, size;
        /* An empty base class has a size of 1, and shares its place with a member. */
        if (!die_number(&member, DW_AT_data_member_location, &start) || !type_of(&member, &type, &size) ||
            descent->offset - start >= size || (size == 1 && dwarf_tag(&member) == DW_TAG_inheritance))
            continue;
        const char *name = dwarf_diename(&member);
        if (name && !is_reserved(name))
            g_string_append_printf(descent->path, ".%s", name);
        descent->type = type;
        descent->offset -= start;
        return true;
    }
    return false;
}

static bool enter_element(Descent *descent)
{
    Dwarf_Die element, dimension;
    uint64_t stride, element_size;
    if (dwarf_aggregate_size(&descent->type, &stride) != 0 ||
        !type_of(&descent->type, &element, &element_size) || element_size == 1)
        return false;
    for (int status = dwarf_child(&descent->type, &dimension); status == 0;
         status = dwarf_siblingof(&dimension, &dimension)) {
        uint64_t count = 0;
        if (!die_number(&dimension, DW_AT_count, &count) && die_number(&dimension, DW_AT_upper_bound, &count))
            count++;
        if (count == 0 || (stride /= count) == 0)
            return false;
        g_string_append_printf(descent->path, "[%" PRIu64 "]", descent->offset / stride);
        descent->offset %= stride;
    }
    descent->type = element;
    return true;
}

static bool descend(Descent *descent)
{
    int tag = dwarf_tag(&descent->type);
    if (tag == DW_TAG_array_type)
        return enter_element(descent);
    bool is_go_lock = g_str_has_prefix(dwarf_diename(&descent->type) ?: "", "sync.");
    return (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) && !is_go_lock && enter_member(descent);
}

char *member_path(GHashTable *index, uint64_t variable_address, uint64_t offset)
{
    Dwarf_Die *variable = g_hash_table_lookup(index, GSIZE_TO_POINTER(variable_address));
    Descent descent = {.offset = offset};
    uint64_t size;
    if (!variable || !type_of(variable, &descent.type, &size))
        return NULL;
    descent.path = g_string_new(NULL);
    for (int depth = 0; depth < DIE_MAX_DEPTH && descend(&descent);)
        depth++;
    if (descent.offset != 0 && dwarf_tag(&descent.type) != DW_TAG_union_type)
        g_string_append_printf(descent.path, "+0x%" PRIx64, descent.offset);
    return g_string_free(descent.path, false);
}
