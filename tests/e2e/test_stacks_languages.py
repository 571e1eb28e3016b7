"""Programs in other languages show their own functions, both computing and blocked."""

import ctypes
import os
import re
from pathlib import Path

import pytest
from go_programs import build_go
from harness import WORKLOADS, read_line, require, wait_until
from stacks import (
    assert_complete,
    assert_lines,
    frames_now,
    install,
    record_stacks,
    stacks_with,
    start_blocked,
)

pytestmark = [pytest.mark.slow, pytest.mark.alone]


def remove_perf_map_later(lab, pid):
    lab.cleanups.append(lambda: Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True))


def quality(lab):
    return lab.report()["quality"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp(lab, compiler):
    require(compiler)
    pid = start_blocked(lab, lab.build("templates.cpp", compiler=compiler)).pid
    queue = "shop::Queue<std::vector<int, std::allocator<int> > >"
    assert_lines(
        frames_now(lab, pid),
        "templates.cpp",
        {f"{queue}::poll": "poll", f"{queue}::take": "take", "main": "main"},
    )
    private = "shop::(anonymous namespace)"
    assert_complete(record_stacks(lab, pid), f"{private}::tally<7>;{private}::add")


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(lab, mangling):
    pid = start_blocked(lab, lab.build_rust("shop.rs", "-g", *mangling)).pid
    frames = frames_now(lab, pid)
    poll, take = [frame["function"] for frame in frames if "shop::Queue" in frame["function"]]
    assert re.fullmatch(r"<?shop::Queue<(T|u8)>>?::poll", poll) and take.endswith(">::take")
    assert_lines(frames, "shop.rs", {poll: "poll", take: "take"})
    stacks = record_stacks(lab, pid)
    assert_complete(stacks, "shop::tally")
    assert_complete(stacks, f"shop::main;{take}")


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"], ["-buildmode=pie", "-ldflags=-s -w"]])
def test_go(lab, flags):
    pid = lab.start(build_go(lab, "shop.go", *flags), ready=True).pid
    stacks = record_stacks(lab, pid, "--stop", "never", seconds=0.4)
    assert_complete(stacks, "runtime.goexit;main.main.func1;main.tally")
    assert_complete(stacks, "runtime.goexit;runtime.main;main.main;main.(*Queue).take;main.(*Queue).poll")
    assert quality(lab)["complete_stacks"] > 0.95
    (frames,) = [wait["stack"] for wait in lab.report("--idle", "show")["waits"] if wait["syscall"] == "read"]
    assert_lines(frames, "shop.go", {"main.(*Queue).poll": "poll", "main.(*Queue).take": "take"})


def start_disguised(lab, program, changes):
    """Writes words, given by address, to the program's file, and starts it with the true ones in memory."""
    ptrace, trace_me, detach = ctypes.CDLL(None).ptrace, 0, 17
    contents = bytearray(program.read_bytes())
    originals = {}
    for address, word in changes.items():
        offset = file_offset_of(lab, program, address)
        originals[address] = contents[offset : offset + 8]
        contents[offset : offset + 8] = word.to_bytes(8, "little")
    program.write_bytes(contents)
    process = lab.start(program, preexec_fn=lambda: ptrace(trace_me, 0, None, None))
    os.waitpid(process.pid, 0)
    with open(f"/proc/{process.pid}/mem", "r+b") as memory:
        for address, original in originals.items():
            os.pwrite(memory.fileno(), original, address)
    assert ptrace(detach, process.pid, None, None) == 0
    assert read_line(process) == "ready"
    return process.pid


def file_offset_of(lab, program, address):
    loads = re.findall(r"LOAD +(\w+) (\w+)", lab.run("readelf", "-lW", program).stdout)
    start, offset = max(
        (int(start, 16), int(offset, 16)) for offset, start in loads if int(start, 16) <= address
    )
    return offset + address - start


@pytest.mark.parametrize(
    "change, callees, loss",
    [
        ("gofunc moves", "main.(*Queue).take;main.(*Queue).poll;syscall.Read;", None),
        ("gofunc is gone", "main.(*Queue).take;syscall.read;", "inlined functions are not shown"),
        ("the magic is new", "syscall.Syscall", "may be cut short"),
    ],
)
def test_another_layout_of_gos_tables_is_read_or_noted(lab, change, callees, loss):
    program = install(lab, build_go(lab, "shop.go"))
    symbols = re.findall(r"^(\w+) \w (.*)", lab.run("nm", program).stdout, re.M)
    symbols = {name.replace(":", "."): int(address, 16) for address, name in symbols}
    moduledata, gofunc = symbols["runtime.firstmoduledata"], symbols["go.func.*"]
    words = program.read_bytes()[file_offset_of(lab, program, moduledata) :]
    field = moduledata + words.index(gofunc.to_bytes(8, "little"))
    changes = {
        "gofunc moves": {field: symbols["runtime.rodata"], field + 24: gofunc},  # as in Go 1.27
        "gofunc is gone": {field: gofunc + 4},
        "the magic is new": {symbols["runtime.pclntab"]: 0x0801_0000_FFFFFFE0},
    }
    pid = start_disguised(lab, program, changes[change])
    wait_until(lambda: callees in " ".join(record_stacks(lab, pid)), "the read blocks", deadline_s=20)
    notes = [note for note in quality(lab)["notes"] if "built by a Go" in note]
    assert [loss in note for note in notes] == [True] if loss else notes == []


@pytest.mark.parametrize("is_privileged", [True, False])
def test_the_go_schedulers_time_is_not_given_to_a_parked_goroutine(lab, is_privileged):
    program = build_go(lab, "sleepy_server.go")
    if not is_privileged:
        lab.drop_privileges()
    stacks = record_stacks(lab, lab.start(program, ready=True).pid, seconds=1.5)
    stacks_with(stacks, "runtime.schedule")
    stacks_with(stacks, "runtime.goexit;net/http.")
    # The wrapper of a `go` statement only makes one call, which for these lasts as long as the connection.
    wrapper = r"runtime.goexit;net/http.[^;]*\.(Serve|dialConn)\.(func|gowrap)\d+"
    assert [stack for stack in stacks if re.fullmatch(wrapper, stack)] == []


def test_go_blocked_in_c(lab):
    pid = lab.start(build_go(lab, "shop_cgo.go"), ready=True).pid
    for stack in stacks_with(record_stacks(lab, pid), "wait_in_c"):
        assert re.match(r"runtime.goexit;runtime.main;main.main;main.take;.*;runtime.cgocall;", stack)


def test_node_by_its_perf_map(lab):
    require("node")
    flags = ["--perf-basic-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining"]
    pid = lab.start("node", *flags, WORKLOADS / "shop.js", ready=True).pid
    remove_perf_map_later(lab, pid)
    stacks = record_stacks(lab, pid, "--no-runtimes", seconds=0.6)
    for function in ["tally", "take"]:
        pattern = rf"_start;.*node::Start.*\Wserve [^;]*shop.js.*\W{function} [^;]*shop.js"
        assert any(re.match(pattern, stack) for stack in stacks), list(stacks)
    assert quality(lab)["complete_stacks"] > 0.98


def test_node_unread_and_without_a_map_is_told_the_flag(lab):
    require("node")
    pid = lab.start("node", WORKLOADS / "shop.js", ready=True).pid
    stacks = record_stacks(lab, pid, "--no-runtimes", seconds=0.4)
    stacks_with(stacks, "node::Start")
    assert any("--perf-basic-prof" in note for note in quality(lab)["notes"])


def test_java_by_its_perf_map(lab):
    require("java", "javac", "jcmd")
    lab.run("javac", "-d", ".", WORKLOADS / "Shop.java")
    compiled = ["-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileOnly=Shop", "-XX:-Inline"]
    pid = lab.start("java", "-XX:+PreserveFramePointer", *compiled, "Shop", ready=True).pid
    remove_perf_map_later(lab, pid)
    lab.cleanups.append(lambda: Path(f"/tmp/.java_pid{pid}").unlink(missing_ok=True))
    record_stacks(lab, pid, "--no-runtimes")
    assert any("Compiler.perfmap" in note for note in quality(lab)["notes"])

    lab.run("jcmd", pid, "Compiler.perfmap")
    stacks = record_stacks(lab, pid, "--no-runtimes")
    assert_complete(stacks, "void Shop.tally()")
    assert_complete(stacks, "void Shop.take()")
    assert all("JavaMain" in stack and stack.endswith("read") for stack in stacks_with(stacks, "Shop.take"))
