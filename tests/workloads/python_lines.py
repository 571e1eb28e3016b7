"""For all code in some of the standard library, prints two lines: its table, as tests/tools/python_lines.c
takes it, and the line that Python itself gives each instruction."""

import base64
import ctypes
import os
import sys

MINOR = sys.version_info[1]
line_at = ctypes.pythonapi.PyCode_Addr2Line
line_at.argtypes = [ctypes.py_object, ctypes.c_int]


def show(code):
    table, size = code.co_linetable if MINOR >= 10 else code.co_lnotab, len(code.co_code)
    print(MINOR, code.co_firstlineno, size, base64.b64encode(table).decode())
    print(*(max(0, line_at(code, offset)) for offset in range(0, size, 2)))
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            show(constant)


for name in "argparse", "asyncio/base_events", "contextlib", "subprocess":
    with open(f"{os.path.dirname(os.__file__)}/{name}.py") as source:
        show(compile(source.read(), name, "exec"))
show(compile("for x in y:" + "\n" * 9000 + " z = [" + "x, " * 400 + "]", "jumps", "exec"))
