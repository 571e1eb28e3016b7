/* How one build of V8 lays out its objects: from the v8dbg_* constants that it exports for debuggers, and by
 * its version where those have gaps. */
#pragma once

#include "unwind/elf/elf_file.h"

/* Instance types. One that this build lacks is V8_NO_TYPE. */
typedef struct {
    uint16_t map;
    uint16_t first_nonstring;
    uint16_t function; /* the first of several */
    uint16_t shared;
    uint16_t shared_wrapper;
    uint16_t scope_info;
    uint16_t script;
    uint16_t debug_info;
    uint16_t bytecode;
    uint16_t interpreter_data;
    uint16_t code;
    uint16_t instruction_stream; /* before V8 11, a Code holds its own instructions */
    uint16_t bytes;
    uint16_t trusted_bytes;
} V8Types;

/* In bytes, unless the name says otherwise. */
typedef struct {
    uint16_t function_shared;
    uint16_t function_context;
    uint16_t shared_name;
    uint16_t shared_script;
    uint16_t shared_flags;
    uint16_t scope_first_local_index;
    uint16_t code_data; /* for deoptimisation, or a baseline Code's bytecode; the source positions follow */
    uint16_t code_flags;
    uint16_t code_start; /* holds the instructions' address; before V8 11, they begin there */
    uint16_t code_size;
    uint16_t deopt_literals_index;
    uint16_t deopt_id_index;
    uint16_t deopt_shared_index;
    uint16_t deopt_inlinings_index;
} V8Offsets;

typedef struct {
    uint16_t version; /* 1103 for 11.3 */
    bool is_known;    /* if not, only `version` holds, and that may be 0 */
    V8Types type;
    V8Offsets at;
    uint16_t baseline_kind; /* of code; the optimising compilers' kinds follow */
    uint16_t regexp_kind;
    uint16_t builtin_exit_frame;
    uint16_t wasm_frame;
    bool positions_have_flags; /* a code step has two flag bits below it, and not one in its sign */
} V8Layout;

enum {
    V8_NO_TYPE = UINT16_MAX
};

/* NULL unless the file has V8 in it. The caller frees. */
V8Layout *v8_layout_find(const ElfFile *file);
