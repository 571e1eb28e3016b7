/* Where each version of PHP keeps what we read. */
#pragma once

#include <stdint.h>

/* Offsets are in bytes; make_layouts.py has PHP's name for each. */
typedef struct {
    const char *build_id; /* which an extension must match, as in "API20220829,NTS" */
    uint16_t globals_frame;
    uint16_t frame_instruction, frame_function, frame_object, frame_flags, frame_caller;
    uint16_t function_name, function_class, function_length, function_instructions, function_file;
    uint16_t instruction_size, instruction_line, instruction_opcode;
    uint16_t class_name;
    uint16_t string_type, string_length, string_text;
    uint16_t generator_frame, generator_delegate;
} PhpLayout;
