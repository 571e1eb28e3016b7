/* Where each version of CPython keeps what we read. */
#pragma once

#include "base/cursor.h"

enum {
    /* Every field that is read of a thread state, a frame or an object lies within so many bytes. */
    PYTHON_RECORD_SIZE = 256
};

/* In bytes; make_layouts.py has CPython's name for each. A field that a version lacks is 0. */
typedef struct {
    uint16_t runtime_initialized, runtime_interpreters, runtime_gil;
    uint16_t interpreter_next, interpreter_threads, interpreter_gil;
    uint16_t gil_holder, gil_locked;
    uint16_t thread_next, thread_interpreter, thread_serial, thread_descriptor, thread_tid, thread_frame;
    uint16_t thread_base, cframe_frame, cframe_previous;
    uint16_t frame_caller, frame_code, frame_instruction, frame_owner, frame_is_entry, frame_copy,
        frame_locals;
    uint16_t code_name, code_file, code_lines, code_first_line, code_flags, code_bytecode;
    uint16_t code_first_traceable, code_serial, code_copies;
    uint16_t object_type, object_body, type_name, bytes_data;
    uint16_t string_state, string_ascii_data, string_wide_data;
    uint16_t type_dict_offset, type_basic_size, type_keys, dict_before_object, dict_keys, dict_values;
    uint16_t keys_log2_index_bytes, keys_kind, keys_count, keys_indices, values_items;
    uint16_t type_members, type_base;
    uint16_t interpreter_modules, set_mask, set_table, thread_tasks;
    uint16_t generator_state, generator_frame, frame_stack;
} PythonOffsets;

typedef struct {
    uint8_t minor;
    bool is_free_threaded;
    uint8_t string_kind_bit, string_compact_bit, string_ascii_bit;
    uint8_t first_marker_owner; /* from 3.12, a frame with this owner or a higher one marks a call from C */
    uint8_t return_value, return_const, return_generator; /* opcodes */
    uint8_t awaiting_state;                               /* of a coroutine's frame */
    PythonOffsets at;
    PythonOffsets published; /* from 3.13, where _Py_DebugOffsets has the offset that counts */
} PythonLayout;

/* The PY_VERSION_HEX that _PyRuntime's bytes begin with from 3.13, or 0. */
uint32_t python_published_version(Cursor runtime);

/* `runtime` has the first bytes of _PyRuntime. False for an unknown version or a pre-release. */
bool python_layout_find(uint32_t version, Cursor runtime, PythonLayout *layout);
