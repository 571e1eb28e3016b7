"""Prints layouts.inc, with a row for each version of PHP. Usage: make_layouts.py FOLDER...

A folder is what `php-config --include-dir` prints. It compiles a printer of offsets against the headers
there. The rows hold for x86-64 and aarch64 alike.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from layout_rows import HEADING, at, compile_row  # noqa: E402

PROGRAM = """
#include <php.h>
#include <zend_generators.h>
#include <zend_vm_opcodes.h>

/* What the reader takes for granted. */
_Static_assert(ZEND_INTERNAL_FUNCTION == 1 && ZEND_USER_FUNCTION == 2 && ZEND_EVAL_CODE == 4, "functions");
_Static_assert(offsetof(zend_function, type) == 0 && ZEND_CALL_TOP == 1 << 17, "calls");
_Static_assert(IS_STRING == 6 && IS_OBJECT == 8 && GC_TYPE_MASK == 15, "types");
_Static_assert((IS_STR_INTERNED | IS_STR_PERMANENT) << GC_FLAGS_SHIFT == 0x140, "strings");
_Static_assert(ZEND_DO_FCALL == 60 && ZEND_INCLUDE_OR_EVAL == 73 && ZEND_DO_ICALL == 129 &&
               ZEND_DO_UCALL == 130 && ZEND_DO_FCALL_BY_NAME == 131 && ZEND_ECHO == 136, "opcodes");

int main(void)
{
    printf("    .build_id = \\"%%s\\",\\n", ZEND_MODULE_BUILD_ID);
%s
}
"""


FIELDS = {
    "globals_frame": at("zend_executor_globals", "current_execute_data"),
    "frame_instruction": at("zend_execute_data", "opline"),
    "frame_function": at("zend_execute_data", "func"),
    "frame_object": at("zend_execute_data", "This.value"),
    "frame_flags": at("zend_execute_data", "This.u1.type_info"),
    "frame_caller": at("zend_execute_data", "prev_execute_data"),
    "function_name": at("zend_function", "common.function_name"),
    "function_class": at("zend_function", "common.scope"),
    "function_length": at("zend_function", "op_array.last"),
    "function_instructions": at("zend_function", "op_array.opcodes"),
    "function_file": at("zend_function", "op_array.filename"),
    "instruction_size": "sizeof(zend_op)",
    "instruction_line": at("zend_op", "lineno"),
    "instruction_opcode": at("zend_op", "opcode"),
    "class_name": at("zend_class_entry", "name"),
    "string_type": at("zend_string", "gc.u.type_info"),
    "string_length": at("zend_string", "len"),
    "string_text": at("zend_string", "val"),
    "generator_frame": at("zend_generator", "execute_data"),
    "generator_delegate": at("zend_generator", "node.parent"),
}


def row(headers):
    includes = [f"-I{headers}/{part}" for part in (".", "main", "Zend", "TSRM")]
    return compile_row(PROGRAM, FIELDS, ["-D_GNU_SOURCE", *includes])


if __name__ == "__main__":
    print(HEADING, *map(row, sys.argv[1:]), sep="\n")
