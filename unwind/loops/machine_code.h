/* One module's functions, as instructions. */
#pragma once

#include "unwind/loops/listing.h"
#include "unwind/symbols/symbolizer.h"

typedef struct MachineCode MachineCode;

/* The module must be an ELF file. It belongs to the symbolizer's thread. */
MachineCode *machine_code_new(CodeModule *module, Symbolizer *symbolizer, Decoder *decoder);
void machine_code_free(MachineCode *code);

bool machine_code_function_at(const MachineCode *code, uint64_t address, CodeRange *function);

/* Appends its instructions. False, with nothing appended, if it is too large or cannot be decoded. */
bool machine_code_decode(const MachineCode *code, CodeRange function, GArray *instructions);

/* False past the end of the file. */
bool machine_code_table_entry(const MachineCode *code, JumpTable table, uint32_t index, uint64_t *target);

/* Whether it is an entry of the PLT. */
bool machine_code_is_stub(const MachineCode *code, uint64_t address);

/* Whether the call is known never to come back, as from exit or abort. */
bool machine_code_never_returns(MachineCode *code, const Operation *call);
