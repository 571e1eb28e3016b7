"""What the tests of stacks and names share."""

import json
import platform
import shutil
from pathlib import Path

import pytest
from harness import BUILT_WALLPROF, WORKLOADS, thread_states, wait_until

TOOLS = BUILT_WALLPROF.parent / "tools"  # built by `make tools`

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="is written for x86-64")

# The arguments of wild_call.c, and what must come before the wild address in its stack.
WILD_CALLS = [
    (("call", 0), "_start;.*;main;serve;dispatch"),
    (("call", 0x1235), "_start;.*;main;serve;dispatch"),
    (("call", "data"), "_start;.*;main;serve;dispatch"),
    (("tail", 0), "_start;.*;main;serve"),
    (("return", 0x1234), r"\[truncated\]"),
]


def wait_until_blocked(pid):
    wait_until(lambda: thread_states(pid)[pid] in "SD", f"{pid} blocks")


def start_blocked(lab, *command, **options):
    """Starts a workload, and returns once its first thread waits."""
    process = lab.start(*command, ready=True, **options)
    wait_until_blocked(process.pid)
    return process


def install(lab, program, name="program"):
    """A copy that the test may change."""
    path = lab.directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(program, path))


def frames_now(lab, pid, *arguments, **options):
    """The user frames of the process's first thread, innermost first."""
    threads = json.loads(lab.wallprof("stacks", "--json", "-p", pid, *arguments, **options).stdout)["threads"]
    return next(thread["stack"] for thread in threads if thread["tid"] == pid)


def functions_of(frames):
    return [frame["function"] for frame in frames]


def line_of(source, mark):
    """The number of the line that a workload has marked with "line: MARK"."""
    lines = (WORKLOADS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark}" in line)


def assert_lines(frames, source, marks):
    """The functions that are the keys of `marks` call each other, innermost first, from the marked lines."""
    start = functions_of(frames).index(next(iter(marks)))
    found = [
        (frame["function"], Path(frame["file"]).name, frame["line"]) for frame in frames[start:][: len(marks)]
    ]
    assert found == [(function, source, line_of(source, mark)) for function, mark in marks.items()]


def recorded_stacks(lab):
    """The recording's user stacks, outermost first and joined by ";", with their seconds."""
    stacks = {}
    for frames, seconds in lab.folded():
        stack = ";".join(frame for frame in frames[2:] if not frame.endswith("_[k]"))
        stacks[stack] = stacks.get(stack, 0) + seconds
    return stacks


def record_stacks(lab, pid, *options, seconds=0.2):
    lab.wallprof("record", "-p", pid, "-d", seconds, "-F", 499, *options)
    return recorded_stacks(lab)


def stacks_with(stacks, part):
    """The stacks that hold the text; there must be one."""
    found = [stack for stack in stacks if part in stack]
    assert found, f"no stack holds {part}: {list(stacks)}"
    return found


def assert_complete(stacks, chain):
    """Every stack that holds the chain's last function holds the whole chain, and reaches its root."""
    for stack in stacks_with(stacks, f";{chain.rpartition(';')[2]}"):
        assert chain in stack and not stack.startswith("[truncated]"), stack
