#include "unwind/loops/machine_code.h"

#include "unwind/target/module_private.h"

enum {
    MAX_FUNCTION_SIZE = 256 * 1024,
    /* Functions that never return are small, so a larger one is not worth decoding to find out. */
    MAX_DEAD_END_SIZE = 1024,
};

struct MachineCode {
    CodeModule *module;
    Symbolizer *symbolizer;
    Decoder *decoder;
    GHashTable *dead_ends; /* a callee's or a slot's address, to whether calls to it never return */
};

static bool is_dead_end_name(const char *name)
{
    static const char *const patterns[] = {
        "abort",
        "exit",
        "_exit",
        "_Exit",
        "quick_exit",
        "pthread_exit",
        "thrd_exit",
        "err",
        "errx",
        "verr",
        "verrx",
        "longjmp",
        "_longjmp",
        "siglongjmp",
        "__longjmp_chk",
        "__*_fail",
        "__cxa_throw*",
        "__cxa_rethrow",
        "__cxa_bad_*",
        "_Unwind_Resume",
        "_ZSt9terminatev",
        "_ZSt*__throw_*",
        "_ZSt*_assert_fail*",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], name))
            return true;
    return false;
}

static void note_dead_end_imports(MachineCode *code, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Shdr symbols_header;
    Elf_Scn *symbols_section = elf_getscn(elf, header->sh_link);
    if (!gelf_getshdr(symbols_section, &symbols_header))
        return;
    Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(symbols_section, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        GElf_Sym symbol;
        int index = (int)GELF_R_SYM(relocation.r_info);
        if (index > 0 && gelf_getsym(symbols, index, &symbol) && symbol.st_shndx == SHN_UNDEF &&
            is_dead_end_name(elf_strptr(elf, symbols_header.sh_link, symbol.st_name) ?: ""))
            g_hash_table_insert(code->dead_ends, GSIZE_TO_POINTER(relocation.r_offset),
                                GINT_TO_POINTER(true));
    }
}

MachineCode *machine_code_new(CodeModule *module, Symbolizer *symbolizer, Decoder *decoder)
{
    MachineCode *code = g_new(MachineCode, 1);
    *code = (MachineCode){module, symbolizer, decoder, g_hash_table_new(NULL, NULL)};
    Elf *elf = module->name_file->elf;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
            note_dead_end_imports(code, elf, section, &header);
    return code;
}

void machine_code_free(MachineCode *code)
{
    g_hash_table_unref(code->dead_ends);
    g_free(code);
}

bool machine_code_function_at(const MachineCode *code, uint64_t address, CodeRange *function)
{
    return symbolizer_function_at(code->symbolizer, (ModuleAddress){code->module, address}, function);
}

bool machine_code_decode(const MachineCode *code, CodeRange function, GArray *instructions)
{
    Cursor bytes = elf_file_at(code->module->name_file, function.start);
    uint64_t size = function.end - function.start;
    if (size > MAX_FUNCTION_SIZE || size > bytes.left)
        return false;
    guint before = instructions->len;
    bool decoded = listing_append(code->decoder, cursor_over(bytes.next, size), function.start, instructions);
    if (!decoded)
        g_array_set_size(instructions, before);
    return decoded;
}

bool machine_code_table_entry(const MachineCode *code, JumpTable table, uint32_t index, uint64_t *target)
{
    Cursor bytes = elf_file_at(code->module->name_file, table.address + (uint64_t)index * table.entry_size);
    uint64_t entry = 0, sign = (uint64_t)table.is_signed << (CHAR_BIT * table.entry_size - 1);
    for (unsigned i = 0; i < table.entry_size; i++)
        entry |= (uint64_t)cursor_u8(&bytes) << CHAR_BIT * i;
    *target = table.base + (((entry ^ sign) - sign) << table.shift);
    return !bytes.failed;
}

static uint64_t stub_slot(const MachineCode *code, uint64_t address)
{
    return listing_stub_slot(code->decoder, elf_file_at(code->module->name_file, address), address);
}

bool machine_code_is_stub(const MachineCode *code, uint64_t address)
{
    return stub_slot(code, address) != 0;
}

static bool has_no_way_out(const MachineCode *code, uint64_t address)
{
    CodeRange function;
    g_autoptr(GArray) instructions = g_array_new(false, false, sizeof(Operation));
    if (!machine_code_function_at(code, address, &function) || function.start != address ||
        function.end - function.start > MAX_DEAD_END_SIZE ||
        !machine_code_decode(code, function, instructions))
        return false;
    for (guint i = 0; i < instructions->len; i++) {
        const Operation *instruction = &g_array_index(instructions, Operation, i);
        bool jumps = instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
        bool stays = instruction->target >= function.start && instruction->target < function.end;
        if (instruction->flow == FLOW_RETURN || (jumps && !stays))
            return false;
    }
    return true;
}

static bool is_dead_end(const MachineCode *code, uint64_t address)
{
    return g_hash_table_lookup(code->dead_ends, GSIZE_TO_POINTER(address));
}

bool machine_code_never_returns(MachineCode *code, const Operation *call)
{
    uint64_t callee = call->target;
    if (callee && !g_hash_table_contains(code->dead_ends, GSIZE_TO_POINTER(callee))) {
        uint64_t slot = stub_slot(code, callee);
        bool dead_end = slot ? is_dead_end(code, slot) : has_no_way_out(code, callee);
        g_hash_table_insert(code->dead_ends, GSIZE_TO_POINTER(callee), GINT_TO_POINTER(dead_end));
    }
    return is_dead_end(code, callee ?: call->slot);
}
