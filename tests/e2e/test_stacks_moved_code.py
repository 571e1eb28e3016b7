"""Code that was copied to where its file was mapped has that file's names, if it has its bytes."""

import json

import pytest
from stacks import assert_lines, functions_of, start_blocked

LIBRARY = "-shared -fPIC"
ONE_SEGMENT = "-Wl,-z,noseparate-code"


def thread_after_move(lab, flags, **environment):
    lab.drop_privileges()
    command = [lab.build("moved_code.c", "-fno-toplevel-reorder", *flags.split())]
    if LIBRARY in flags:
        command.insert(0, lab.build("plugin_host.c"))
    pid = start_blocked(lab, *command, env=environment).pid
    (thread,) = json.loads(lab.wallprof("stacks", "--json", "-p", pid).stdout)["threads"]
    return thread


@pytest.mark.parametrize("onto", ["anonymous", "memfd"])
@pytest.mark.parametrize(
    "flags, move",
    [
        ("-pie", "page"),
        ("-pie", "code"),
        ("-pie", "all"),
        (f"-no-pie {ONE_SEGMENT} -Wl,--build-id=none", "code"),
        (LIBRARY, "code"),
        (f"{LIBRARY} {ONE_SEGMENT}", "code"),
    ],
)
def test_moved_code_keeps_its_names(lab, flags, move, onto):
    thread = thread_after_move(lab, flags, MOVE=move, ONTO=onto)
    assert_lines(thread["stack"], "moved_code.c", {"block": "block", "plugin_run": "plugin_run"})
    assert {frame["module"] for frame in thread["stack"] if frame["function"] == "block"} == {"moved_code"}
    assert functions_of(thread["stack"])[-1] == "_start"
    assert thread["resource"] == "gate"


@pytest.mark.parametrize("onto", ["anonymous", "memfd"])
@pytest.mark.parametrize("move", ["page", "code"])
def test_other_bytes_in_its_place_do_not_get_them(lab, move, onto):
    functions = functions_of(thread_after_move(lab, "-pie", MOVE=move, ONTO=onto, ALTER="1")["stack"])
    assert "block" not in functions and any(function.startswith("[jit]+") for function in functions)
