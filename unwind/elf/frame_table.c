#include "unwind/elf/frame_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdalign.h>

/* A number in one of the fixed-size DW_EH_PE formats, which are all that linkers write. */
static uint64_t read_encoded(Cursor *cursor, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

static uint64_t read_address(Cursor *cursor, uint8_t encoding, uint64_t own_address)
{
    return read_encoded(cursor, encoding) + ((encoding & 0x70) == DW_EH_PE_pcrel ? own_address : 0);
}

static bool read_record(const FrameTable *table, uint64_t offset, Dwarf_CFI_Entry *record, Dwarf_Off *next)
{
    Elf_Data data = {.d_buf = (void *)table->bytes.next, .d_size = table->bytes.left};
    return offset < data.d_size &&
           dwarf_next_cfi(table->file->bytes.next, &data, !table->is_debug_frame, offset, next, record) == 0;
}

static uint8_t address_encoding(const Dwarf_CIE *common)
{
    Cursor data = cursor_over(common->augmentation_data, common->augmentation_data_size);
    for (const char *letter = common->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return cursor_u8(&data);
        if (*letter == 'L')
            cursor_u8(&data);
        if (*letter == 'P')
            read_encoded(&data, cursor_u8(&data));
    }
    return DW_EH_PE_absptr;
}

static bool function_of(const FrameTable *table, const Dwarf_CFI_Entry *record, CodeRange *function)
{
    Dwarf_CFI_Entry common;
    Dwarf_Off next;
    if (dwarf_cfi_cie_p(record) || !read_record(table, record->fde.CIE_pointer, &common, &next) ||
        !dwarf_cfi_cie_p(&common))
        return false;
    uint8_t encoding = address_encoding(&common.cie);
    Cursor fields = cursor_over(record->fde.start, (size_t)(record->fde.end - record->fde.start));
    function->start =
        read_address(&fields, encoding, table->address + (uint64_t)(fields.next - table->bytes.next));
    function->end = function->start + read_encoded(&fields, encoding);
    /* The linker leaves the records of functions that it dropped at address 0. */
    return !fields.failed && function->start > 0 && function->start < function->end;
}

static bool use_linker_table(FrameTable *table)
{
    const Elf64_Phdr *segment = elf_file_segment(table->file, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    Cursor header = elf_file_at(table->file, segment->p_vaddr);
    uint8_t version = cursor_u8(&header);
    uint8_t pointer_encoding = cursor_u8(&header);
    uint8_t count_encoding = cursor_u8(&header);
    uint8_t table_encoding = cursor_u8(&header);
    uint64_t address = read_address(&header, pointer_encoding, segment->p_vaddr + 4);
    uint64_t count = read_encoded(&header, count_encoding);
    if (header.failed || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count > header.left / sizeof(FrameTableEntry) ||
        (uintptr_t)header.next % alignof(FrameTableEntry) != 0)
        return false;
    table->address = address;
    table->bytes = elf_file_at(table->file, address);
    table->base = segment->p_vaddr;
    table->entries = (const FrameTableEntry *)header.next;
    table->count = count;
    return true;
}

static int compare_entries(const void *a, const void *b)
{
    int32_t first = ((const FrameTableEntry *)a)->function, second = ((const FrameTableEntry *)b)->function;
    return (first > second) - (first < second);
}

static void build_table(FrameTable *table)
{
    table->own_entries = g_array_new(false, false, sizeof(FrameTableEntry));
    Dwarf_CFI_Entry record;
    CodeRange function;
    for (Dwarf_Off offset = 0, next; read_record(table, offset, &record, &next); offset = next) {
        if (!function_of(table, &record, &function))
            continue;
        FrameTableEntry entry = {(int32_t)(function.start - table->base), (int32_t)offset};
        g_array_append_val(table->own_entries, entry);
    }
    g_array_sort(table->own_entries, compare_entries);
    table->entries = (const FrameTableEntry *)table->own_entries->data;
    table->count = table->own_entries->len;
}

FrameTable frame_table_of(const ElfFile *file)
{
    FrameTable table = {.file = file};
    GElf_Shdr section;
    if (use_linker_table(&table) || !elf_file_section(file, ".eh_frame", &section))
        return table;
    table.address = table.base = section.sh_addr;
    table.bytes = elf_file_section_bytes(file, ".eh_frame");
    build_table(&table);
    return table;
}

FrameTable frame_table_of_debug_frame(const ElfFile *file)
{
    FrameTable table = {.file = file, .is_debug_frame = true};
    const Elf_Data *data = elf_getdata(elf_file_section(file, ".debug_frame", NULL), NULL);
    if (data && data->d_buf)
        table.bytes = cursor_over(data->d_buf, data->d_size);
    build_table(&table);
    return table;
}

void frame_table_clear(FrameTable *table)
{
    g_clear_pointer(&table->own_entries, g_array_unref);
}

bool frame_table_function_at(const FrameTable *table, uint64_t address, CodeRange *function)
{
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table->base + (uint64_t)table->entries[middle].function <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    uint64_t offset = table->base + (uint64_t)table->entries[low - 1].description - table->address;
    Dwarf_CFI_Entry record;
    Dwarf_Off next;
    return read_record(table, offset, &record, &next) && function_of(table, &record, function) &&
           function->start <= address && address < function->end;
}
