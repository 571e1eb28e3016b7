"""Prints layouts.inc, with the rows for each interpreter's version. Usage: make_layouts.py PYTHON...

It compiles a printer of offsets against each one's headers. The rows hold for x86-64 and aarch64 alike.
"""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from layout_rows import HEADING, at, compile_row  # noqa: E402

PROGRAM = """
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <opcode.h>
#include <stddef.h>
#include <internal/pycore_pystate.h>
#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif

#define STATE_BIT(field) ({ PyASCIIObject s = {0}; s.state.field = 1; __builtin_ctz(*(unsigned *)&s.state); })

int main(void)
{
%s
}
"""


def state_offsets(minor):
    runtime, interpreter, thread = "_PyRuntimeState", "PyInterpreterState", "PyThreadState"
    has_cframes = minor in (11, 12)
    top_frame = "current_frame" if minor >= 13 else "cframe" if minor >= 11 else "frame"
    return {
        "runtime_initialized": at(runtime, "initialized"),
        "runtime_interpreters": at(runtime, "interpreters.head"),
        "runtime_gil": minor < 12 and at(runtime, "ceval.gil"),
        "interpreter_next": at(interpreter, "next"),
        "interpreter_threads": at(interpreter, "threads.head" if minor >= 11 else "tstate_head"),
        "interpreter_gil": minor >= 12 and at(interpreter, "ceval.gil"),
        "gil_holder": at("struct _gil_runtime_state", "last_holder"),
        "gil_locked": at("struct _gil_runtime_state", "locked"),
        "thread_next": at(thread, "next"),
        "thread_interpreter": at(thread, "interp"),
        "thread_serial": at(thread, "id"),
        "thread_descriptor": at(thread, "thread_id"),
        "thread_tid": minor >= 11 and at(thread, "native_thread_id"),
        "thread_frame": at(thread, top_frame),
        "thread_base": at("_PyThreadStateImpl", "base_frame")
        if minor >= 15
        else has_cframes and at(thread, "root_cframe"),
        "cframe_frame": has_cframes and at("_PyCFrame", "current_frame"),
        "cframe_previous": has_cframes and at("_PyCFrame", "previous"),
    }


def frame_offsets(minor, free_threaded):
    frame, code = "_PyInterpreterFrame" if minor >= 11 else "PyFrameObject", "PyCodeObject"
    has_copies = free_threaded and minor >= 14
    instruction = "instr_ptr" if minor >= 13 else "prev_instr" if minor >= 11 else "f_lasti"
    return {
        "frame_caller": at(frame, "previous" if minor >= 11 else "f_back"),
        "frame_code": at(frame, "f_executable" if minor >= 13 else "f_code"),
        "frame_instruction": at(frame, instruction),
        "frame_owner": minor >= 11 and at(frame, "owner"),
        "frame_is_entry": minor == 11 and at(frame, "is_entry"),
        "frame_copy": has_copies and at(frame, "tlbc_index"),
        "frame_locals": at(frame, "localsplus" if minor >= 11 else "f_localsplus"),
        "code_name": at(code, "co_qualname" if minor >= 11 else "co_name"),
        "code_file": at(code, "co_filename"),
        "code_lines": at(code, "co_linetable" if minor >= 10 else "co_lnotab"),
        "code_first_line": at(code, "co_firstlineno"),
        "code_flags": at(code, "co_flags"),
        "code_bytecode": at(code, "co_code_adaptive" if minor >= 11 else "co_code"),
        "code_first_traceable": minor >= 11 and at(code, "_co_firsttraceable"),
        "code_serial": minor >= 12 and at(code, "co_version"),
        "code_copies": has_copies and at(code, "co_tlbc"),
    }


def object_offsets():
    return {
        "object_type": at("PyObject", "ob_type"),
        "object_body": "sizeof(PyObject)",
        "type_name": at("PyTypeObject", "tp_name"),
        "bytes_data": at("PyBytesObject", "ob_sval"),
        "string_state": at("PyASCIIObject", "state"),
        "string_ascii_data": "sizeof(PyASCIIObject)",
        "string_wide_data": "sizeof(PyCompactUnicodeObject)",
    }


def attribute_offsets(minor):
    keys = "PyDictKeysObject"
    offsets = {"dict_keys": at("PyDictObject", "ma_keys"), "dict_values": at("PyDictObject", "ma_values")}
    if minor < 11:
        return {**offsets, "type_dict_offset": at("PyTypeObject", "tp_dictoffset")}
    return {
        **offsets,
        "dict_before_object": "3 * sizeof(PyObject *)" if minor == 12 else "-MANAGED_DICT_OFFSET",
        "type_basic_size": at("PyTypeObject", "tp_basicsize"),
        "type_keys": at("PyHeapTypeObject", "ht_cached_keys"),
        "keys_log2_index_bytes": at(keys, "dk_log2_index_bytes"),
        "keys_kind": at(keys, "dk_kind"),
        "keys_count": at(keys, "dk_nentries"),
        "keys_indices": at(keys, "dk_indices"),
        "values_items": at("PyDictValues", "values"),
    }


def task_offsets(minor):
    if minor < 11:
        return {}
    modules = "imports.modules" if minor >= 12 else "modules"
    return {
        "interpreter_modules": minor < 14 and at("PyInterpreterState", modules),
        "thread_tasks": minor >= 14 and at("_PyThreadStateImpl", "asyncio_tasks_head"),
        "set_mask": minor < 14 and at("PySetObject", "mask"),
        "set_table": minor < 14 and at("PySetObject", "table"),
        "generator_state": at("PyGenObject", "gi_frame_state"),
        "generator_frame": at("PyGenObject", "gi_iframe"),
        "frame_stack": at("_PyInterpreterFrame", "stackpointer" if minor >= 14 else "stacktop"),
        "type_members": at("PyTypeObject", "tp_members"),
        "type_base": at("PyTypeObject", "tp_base"),
    }


def constants(minor):
    return {
        "string_kind_bit": "STATE_BIT(kind)",
        "string_compact_bit": "STATE_BIT(compact)",
        "string_ascii_bit": "STATE_BIT(ascii)",
        "first_marker_owner": minor >= 12 and "FRAME_OWNED_BY_FRAME_OBJECT + 1",
        "return_value": "RETURN_VALUE",
        "return_const": minor in (12, 13) and "RETURN_CONST",
        "return_generator": minor >= 11 and "RETURN_GENERATOR",
        "awaiting_state": minor >= 11
        and "(unsigned char)" + ("FRAME_SUSPENDED_YIELD_FROM" if minor >= 13 else "FRAME_SUSPENDED"),
    }


def published(minor):
    """Where _Py_DebugOffsets has those offsets that a patch release or a build option may move."""
    members = {
        "runtime_interpreters": "runtime_state.interpreters_head",
        "interpreter_next": "interpreter_state.next",
        "interpreter_threads": "interpreter_state.threads_head",
        "interpreter_gil": "interpreter_state.ceval_gil",
        "thread_descriptor": "thread_state.thread_id",
        "thread_tid": "thread_state.native_thread_id",
        "thread_frame": "thread_state.current_frame",
    }
    if minor == 13:
        members["interpreter_modules"] = "interpreter_state.imports_modules"
    return {name: minor >= 13 and at("_Py_DebugOffsets", member) for name, member in members.items()}


def row(headers, minor, free_threaded):
    groups = {
        "": {"minor": minor, "is_free_threaded": int(free_threaded), **constants(minor)},
        "at.": {
            **state_offsets(minor),
            **frame_offsets(minor, free_threaded),
            **object_offsets(),
            **attribute_offsets(minor),
            **task_offsets(minor),
        },
        "published.": published(minor),
    }
    fields = {group + name: value for group in groups for name, value in groups[group].items() if value}
    return compile_row(PROGRAM, fields, [f"-I{headers}", *["-DPy_GIL_DISABLED"] * free_threaded])


def rows(python):
    """From 3.13, the usual build's headers describe the free-threaded build too."""
    question = (
        "import sys, sysconfig; print(sys.version_info[1], sys.abiflags, sysconfig.get_path('include'))"
    )
    minor, flags, headers = (
        subprocess.check_output([python, "-c", question], text=True).rstrip().split(" ", 2)
    )
    builds = [True] if "t" in flags else [False, True] if int(minor) >= 13 else [False]
    return [row(headers, int(minor), free_threaded) for free_threaded in builds]


if __name__ == "__main__":
    print(HEADING, *(text for python in sys.argv[1:] for text in rows(python)), sep="\n")
