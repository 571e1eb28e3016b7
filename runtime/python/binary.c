#include "runtime/python/binary.h"

#include "unwind/elf/symbol_table.h"

#include <string.h>

/* Py_Version came with 3.11. An earlier release is known by the newest of these that it has. */
static const struct {
    const char *function;
    uint32_t version;
} firsts[] = {
    {.function = "Py_NewRef", .version = 0x030a00f0},
    {.function = "PyCMethod_New", .version = 0x030900f0},
    {.function = "PyCode_NewWithPosOnlyArgs", .version = 0x030800f0},
};

static PythonParts find_parts(const SymbolTable *functions, const char *prefix)
{
    PythonParts parts = {0};
    size_t count, found = 0;
    const Symbol *symbols = symbol_table_all(functions, &count);
    for (size_t i = 0; i < count && found < G_N_ELEMENTS(parts.ranges); i++)
        if (g_str_has_prefix(symbols[i].name, prefix) && !python_parts_hold(&parts, symbols[i].address))
            parts.ranges[found++] =
                (CodeRange){.start = symbols[i].address, .end = symbols[i].address + symbols[i].size};
    return parts;
}

bool python_parts_hold(const PythonParts *parts, uint64_t address)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parts->ranges); i++)
        if (address >= parts->ranges[i].start && address < parts->ranges[i].end)
            return true;
    return false;
}

static uint32_t find_version(const ElfFile *file, const SymbolTable *functions, const SymbolTable *variables)
{
    uint64_t address = symbol_table_named(variables, "Py_Version").address;
    Cursor bytes = elf_file_at(file, address);
    if (address)
        return cursor_u32(&bytes);
    for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++)
        if (symbol_table_named(functions, firsts[i].function).address)
            return firsts[i].version;
    return 0;
}

static uint16_t find_descriptor_tid(const ElfFile *file)
{
    GElf_Ehdr header;
    bool is_arm = gelf_getehdr(file->elf, &header) && header.e_machine == EM_AARCH64;
    if (elf_file_section_has(file, ".dynstr", "musl"))
        return is_arm ? 32 : 48;
    return is_arm ? 208 : 720;
}

static PythonBinary *describe(const ElfFile *file, const SymbolTable *functions, const SymbolTable *variables,
                              uint64_t runtime_section)
{
    /* An extension module only refers to it. */
    if (!runtime_section && !symbol_table_named(functions, "PyEval_EvalFrameEx").address)
        return NULL;
    PythonBinary *binary = g_new0(PythonBinary, 1);
    binary->runtime = symbol_table_named(variables, "_PyRuntime").address ?: runtime_section;
    binary->version = find_version(file, functions, variables);
    binary->evaluator = find_parts(functions, "_PyEval_EvalFrameDefault");
    binary->simple_queue_get = find_parts(functions, "_queue_SimpleQueue_get");
    binary->descriptor_tid = find_descriptor_tid(file);
    return binary;
}

PythonBinary *python_binary_find(const char *name, const ElfFile *file)
{
    /* Every module comes by here, and most are not worth a table of symbols. One whose file is gone has no
     * sections. */
    GElf_Shdr section = {0};
    if (!elf_file_section(file, ".PyRuntime", &section))
        section.sh_addr = 0;
    bool may_have_it = section.sh_addr || elf_file_section_has(file, ".dynstr", "PyEval_EvalFrameEx") ||
                       (!elf_file_section(file, ".dynstr", NULL) && strstr(name, "python"));
    if (!may_have_it)
        return NULL;
    SymbolTable *functions = symbol_table_new(SYMBOLS_OF_CODE, &file, 1);
    SymbolTable *variables = symbol_table_new(SYMBOLS_OF_DATA, &file, 1);
    PythonBinary *binary = describe(file, functions, variables, section.sh_addr);
    symbol_table_free(functions);
    symbol_table_free(variables);
    return binary;
}
