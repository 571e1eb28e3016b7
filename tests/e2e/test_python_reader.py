"""What is read from a CPython process is what Python itself says."""

import json
import os
import re
import signal
import struct
import sys
import time
from pathlib import Path

import pytest
from harness import (
    ROOT,
    WORKLOADS,
    needs_root,
    read_line,
    require,
    seconds_under,
    wait_until,
    wait_until_asleep,
)
from stacks import TOOLS, install
from versions import versions_of

SYSTEM_PYTHON = "/usr/bin/python3"
EVALUATOR = "_PyEval_EvalFrameDefault"
samples_python = pytest.mark.parametrize("python", versions_of("python", SYSTEM_PYTHON, statistical=True))


@pytest.fixture(params=versions_of("python", SYSTEM_PYTHON))
def python(request):
    return request.param


def snapshot(lab, pid):
    return json.loads(lab.wallprof("stacks", "--json", "-p", pid).stdout)


def python_frames(stack):
    return [[f["function"], f["file"], f["line"]] for f in stack if f["language"] == "python"]


def start_blocked(lab, *command, arguments=()):
    """The process, and what it says of itself."""
    process = lab.start(*command, WORKLOADS / "python_blocked.py", *arguments)
    return process, json.loads(read_line(process))


def innermost_tid(tid):
    return re.search(r"NSpid:.*\s(\d+)\n", Path(f"/proc/{tid}/status").read_text())[1]


def assert_own_stacks(lab, pid, own):
    def all_read():
        """A thread that has got to its last line may still be waiting for the GIL."""
        calls = [path.read_text().split()[:2] for path in Path(f"/proc/{pid}/task").glob("*/syscall")]
        return len(calls) == len(own) and all(call == calls[0] != ["running"] for call in calls)

    wait_until(lambda: len(os.listdir(f"/proc/{pid}/task")) == len(own), "the reporting thread has ended")
    wait_until(all_read, "all threads read")
    threads = snapshot(lab, pid)["threads"]
    assert {innermost_tid(thread["tid"]): python_frames(thread["stack"]) for thread in threads} == own
    return threads


def test_a_child_that_was_first_read_in_the_midst_of_its_fork_gets_its_frames(lab):
    parent = lab.start(SYSTEM_PYTHON, WORKLOADS / "python_slow_fork.py")
    child = int(read_line(parent))
    wait_until_asleep(child)
    recorder = lab.start_recording("-p", child)

    def functions():
        report = lab.wallprof("report", "--json", status=None).stdout or "{}"
        return {frame["function"] for wait in json.loads(report).get("waits", []) for frame in wait["stack"]}

    wait_until(lambda: EVALUATOR in functions(), "it has been read")
    os.write(parent.stdin.fileno(), b"x")
    wait_until(lambda: "serve" in functions(), "its frames are read")
    lab.finish_recording(recorder)


def test_blocked_stacks_are_pythons_own(lab, python):
    process, own = start_blocked(lab, python)
    threads = assert_own_stacks(lab, process.pid, own["stacks"])
    assert {str(t["tid"]): t["name"] for t in threads if t["tid"] != process.pid} == own["names"]
    for stack in (thread["stack"] for thread in threads):
        letters = "".join(
            "p" * (f["language"] == "python") + "E" * (EVALUATOR in f["function"]) for f in stack
        )
        assert re.fullmatch("(p+E)+", letters), "each run of frames has one evaluator"


def test_in_the_child_of_a_thread(lab, python):
    _, own = start_blocked(lab, python, arguments=["fork"])
    assert_own_stacks(lab, own["pid"], own["stacks"])


@needs_root
def test_in_a_pid_namespace(lab, python):
    require("unshare")
    process, own = start_blocked(lab, "unshare", "--pid", "--fork", python)
    [child] = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    assert own["pid"] == 1
    assert_own_stacks(lab, child, own["stacks"])


def test_in_a_shared_library(lab):
    process, own = start_blocked(lab, lab.build("python_main.c", f"-lpython3.{sys.version_info[1]}"))
    assert_own_stacks(lab, process.pid, own["stacks"])


def test_without_root_after_an_upgrade_has_deleted_the_program(user_lab):
    program = install(user_lab, SYSTEM_PYTHON, "python3")
    script = install(user_lab, WORKLOADS / "python_blocked.py", "blocked.py")
    process = user_lab.start(program, script)
    own = json.loads(read_line(process))
    program.unlink()
    assert_own_stacks(user_lab, process.pid, own["stacks"])


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="alters a copy of Python 3.11")
@pytest.mark.parametrize(
    "version, reason",
    [(0x036300F0, "3.99 is unknown"), (0x030B00A1, "3.11 is unknown"), (0x030C00F0, "not laid out as")],
)
def test_a_strange_build_gets_native_frames_and_a_note(lab, version, reason):
    program = install(lab, SYSTEM_PYTHON, "python3")
    symbol = re.search(r"(\w+) \w Py_Version\n", lab.run("nm", "-D", program).stdout)
    section = re.search(r"\.rodata +\w+ +(\w+) (\w+)", lab.run("readelf", "-SW", program).stdout)
    with program.open("r+b") as file:
        file.seek(int(symbol[1], 16) - int(section[1], 16) + int(section[2], 16))
        file.write(struct.pack("I", version))
    process = lab.start(program, "-c", "print('ready', flush=True); input()", ready=True)
    wait_until_asleep(process.pid)
    [thread] = snapshot(lab, process.pid)["threads"]
    assert not python_frames(thread["stack"])
    result = lab.wallprof("stacks", "-p", process.pid)
    assert EVALUATOR in result.stdout
    assert reason in " ".join((result.stdout + result.stderr).split())


def test_the_layout_is_that_of_the_headers(lab, python):
    folder = ROOT / "runtime" / "python"
    _, _, rows = lab.run(sys.executable, folder / "make_layouts.py", python).stdout.partition("\n")
    assert ".minor" in rows and rows in (folder / "layouts.inc").read_text()


@pytest.mark.unsanitized
def test_every_instruction_has_pythons_own_line(lab, python):
    lines = lab.run(python, WORKLOADS / "python_lines.py").stdout.splitlines()
    decoded = lab.run(TOOLS / "python_lines", input="\n".join(lines[0::2]) + "\n").stdout.splitlines()
    assert len(decoded) > 100 and [line.strip() for line in decoded] == lines[1::2]


@samples_python
def test_code_at_a_reused_address_has_its_own_name(lab, python):
    process = lab.start(python, WORKLOADS / "python_reuse.py", ready=True)
    recorder = lab.start_recording("-p", process.pid, "-F", 499)
    time.sleep(0.5)
    # After a gap, as when wallprof is starved, the same name says nothing about the code's age.
    for _ in range(10):
        recorder.send_signal(signal.SIGSTOP)
        time.sleep(0.06)
        recorder.send_signal(signal.SIGCONT)
        time.sleep(0.03)
    lab.finish_recording(recorder)
    stacks = [python_frames(wait["stack"]) for wait in lab.report()["waits"] if wait["kind"] == "sleep"]
    pairs = {(stack[0][1], stack[2][0]) for stack in stacks if len(stack) == 4}
    assert pairs == {("ping.py", "ping"), ("pong.py", "pong")}


def test_the_gil_an_rlock_and_a_join_have_their_holders(lab, python):
    process = lab.start(python, WORKLOADS / "python_locks.py")
    tids = json.loads(read_line(process))

    def holder(waiter, resource):
        [wait] = [t for t in snapshot(lab, process.pid)["threads"] if t["tid"] == tids[waiter]]
        return (wait["resource"] or "").startswith(resource) and wait["holder"] and wait["holder"]["tid"]

    assert wait_until(lambda: holder("want_lock", "RLock at 0x"), "the RLock is wanted") == tids["keep_lock"]
    assert wait_until(lambda: holder("join_keeper", "thread exit"), "the join begins") == tids["keep_lock"]
    if "t" not in lab.run(python, "-c", "import sys; print(sys.abiflags)").stdout:
        os.write(process.stdin.fileno(), b"x")
        wait_until(lambda: holder("want_gil", "GIL") == tids["keep_gil"], "the GIL is held")


def record_calls(lab, python, *arguments):
    process = lab.start(python, WORKLOADS / "python_calls.py", *arguments, ready=True)
    lab.wallprof("record", "-p", process.pid, "-d", 1.5, "-F", 999)
    return process, lab.folded()


@pytest.mark.alone
@samples_python
def test_tiny_calls_are_not_put_under_the_wrong_caller(lab, python):
    calls = {"tiny": {"a", "b"}, "a": {"a1", "a_items"}, "b": {"b1", "b_key"}, "a2": set(), "b2": set()}
    calls |= {"a1": {"a2"}, "a_items": {"a2"}, "b1": {"b2"}, "b_key": {"b2"}, "<module>": {"tiny"}}

    def is_possible(frames):
        names = [name for name in frames if name in calls]
        pairs = zip(names, names[1:])
        return names[:1] in ([], ["<module>"]) and all(callee in calls[caller] for caller, callee in pairs)

    _, folded = record_calls(lab, python)
    impossible = [(frames, seconds) for frames, seconds in folded if not is_possible(frames)]
    assert seconds_under(folded, "tiny") > 0.9 * seconds_under(folded)
    # Reading without checks gives tens in a hundred. One unlucky sample must not fail the test.
    assert seconds_under(impossible) < 0.01 * seconds_under(folded), impossible


@pytest.mark.alone
@pytest.mark.slow
@samples_python
def test_functions_that_run_for_a_millisecond_get_their_shares(lab, python):
    process, folded = record_calls(lab, python, "slow")
    os.write(process.stdin.fileno(), b"\n")
    share = seconds_under(folded, "a_slow") / seconds_under(folded)
    five_sigma = 5 * 0.5 / lab.report()["quality"]["samples"] ** 0.5
    assert share == pytest.approx(float(read_line(process)), abs=0.025 + five_sigma)
