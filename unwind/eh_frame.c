#include "unwind/eh_frame.h"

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

static bool read_record(const EhFrame *index, uint64_t offset, Dwarf_CFI_Entry *record, Dwarf_Off *next)
{
    Elf_Data data = {.d_buf = (void *)index->bytes.next, .d_size = index->bytes.left};
    return offset < data.d_size &&
           dwarf_next_cfi(index->file->bytes.next, &data, true, offset, next, record) == 0;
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

static bool function_of(const EhFrame *index, const Dwarf_CFI_Entry *record, CodeRange *function)
{
    Dwarf_CFI_Entry common;
    Dwarf_Off next;
    if (dwarf_cfi_cie_p(record) || !read_record(index, record->fde.CIE_pointer, &common, &next) ||
        !dwarf_cfi_cie_p(&common))
        return false;
    uint8_t encoding = address_encoding(&common.cie);
    Cursor fields = cursor_over(record->fde.start, (size_t)(record->fde.end - record->fde.start));
    function->start =
        read_address(&fields, encoding, index->address + (uint64_t)(fields.next - index->bytes.next));
    function->end = function->start + read_encoded(&fields, encoding);
    return !fields.failed && function->start < function->end;
}

static bool use_linker_table(EhFrame *index)
{
    const Elf64_Phdr *segment = elf_file_segment(index->file, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    Cursor header = elf_file_at(index->file, segment->p_vaddr);
    uint8_t version = cursor_u8(&header);
    uint8_t pointer_encoding = cursor_u8(&header);
    uint8_t count_encoding = cursor_u8(&header);
    uint8_t table_encoding = cursor_u8(&header);
    uint64_t address = read_address(&header, pointer_encoding, segment->p_vaddr + 4);
    uint64_t count = read_encoded(&header, count_encoding);
    if (header.failed || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count > header.left / sizeof(EhFrameEntry) || (uintptr_t)header.next % alignof(EhFrameEntry) != 0)
        return false;
    index->address = address;
    index->bytes = elf_file_at(index->file, address);
    index->base = segment->p_vaddr;
    index->entries = (const EhFrameEntry *)header.next;
    index->count = count;
    return true;
}

static int compare_entries(const void *a, const void *b)
{
    int32_t first = ((const EhFrameEntry *)a)->function, second = ((const EhFrameEntry *)b)->function;
    return (first > second) - (first < second);
}

static void build_table(EhFrame *index)
{
    GElf_Shdr section;
    if (!elf_file_section(index->file, ".eh_frame", &section))
        return;
    index->address = index->base = section.sh_addr;
    index->bytes = elf_file_section_bytes(index->file, ".eh_frame");
    index->own_entries = g_array_new(false, false, sizeof(EhFrameEntry));
    Dwarf_CFI_Entry record;
    CodeRange function;
    for (Dwarf_Off offset = 0, next; read_record(index, offset, &record, &next); offset = next) {
        if (!function_of(index, &record, &function))
            continue;
        EhFrameEntry entry = {(int32_t)(function.start - index->base), (int32_t)offset};
        g_array_append_val(index->own_entries, entry);
    }
    g_array_sort(index->own_entries, compare_entries);
    index->entries = (const EhFrameEntry *)index->own_entries->data;
    index->count = index->own_entries->len;
}

EhFrame eh_frame_index(const ElfFile *file)
{
    EhFrame index = {.file = file};
    if (!use_linker_table(&index))
        build_table(&index);
    return index;
}

void eh_frame_clear(EhFrame *index)
{
    g_clear_pointer(&index->own_entries, g_array_unref);
}

bool eh_frame_function_at(const EhFrame *index, uint64_t address, CodeRange *function)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index->base + (uint64_t)index->entries[middle].function <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    uint64_t offset = index->base + (uint64_t)index->entries[low - 1].description - index->address;
    Dwarf_CFI_Entry record;
    Dwarf_Off next;
    return read_record(index, offset, &record, &next) && function_of(index, &record, function) &&
           function->start <= address && address < function->end;
}
