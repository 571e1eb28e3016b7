"""What is particular to ARM: the link register, signed return addresses, and stops that lose their call."""

import json
import re

import pytest
from go_programs import build_go
from guest import wait_until
from harness import ROOT, WORKLOADS, require
from loops import assert_loop_shapes
from stacks import WILD_CALLS, assert_complete, line_of, recorded_stacks

pytestmark = pytest.mark.only_on("aarch64")

SIGNED = "-mbranch-protection=standard"
CLANG = ("--target=aarch64-linux-gnu", "-fuse-ld=lld")


def build(guest, source, how):
    compiler, *flags = how.split()
    if compiler == "gcc":
        return guest.build(source, *flags)
    require("clang", "ld.lld")
    return guest.build(source, *CLANG, *flags, compiler="clang")


def start_asleep(guest, *command):
    process = guest.start(*command, ready=True)
    states = f"cut -d ' ' -f 3 /proc/{process.pid}/task/*/stat"
    wait_until(lambda: set(guest.shell(states).stdout.split()) <= {"S", "D"}, "every thread waits")
    return process


def threads_now(guest, pid, *options):
    return json.loads(guest.wallprof("stacks", "--json", "--no-children", *options, "-p", pid).stdout)[
        "threads"
    ]


def joined(thread):
    return ";".join(frame["function"] for frame in reversed(thread["stack"]))


@pytest.mark.parametrize("how", [f"gcc {SIGNED}", "clang"])
def test_the_caller_of_a_blocked_leaf_is_found_but_never_guessed(guest, how):
    threads = threads_now(
        guest, start_asleep(guest, build(guest, "leaves_aarch64.c", how)).pid, "--stop=never"
    )
    leaves = {joined(thread).partition(";in_")[2] or joined(thread): thread for thread in threads[1:]}
    assert set(leaves) == {
        "direct;direct;syscall",
        "twice;twice;syscall",
        "roomy;roomy;syscall",
        "tail_call;direct;syscall",
        "pointer;call_through;by_pointer;syscall",
        "[truncated];syscall",
    }
    assert leaves["direct;direct;syscall"]["stack"][1]["line"] == line_of("leaves_aarch64.c", "direct")


@pytest.mark.parametrize("mode", ["always", "never"])
def test_signed_return_addresses_are_followed(guest, mode):
    assert "paca" in guest.read("/proc/cpuinfo")
    chain = guest.start(guest.build("chain.c", "-O0", SIGNED), ready=True)
    guest.wait_for_state(chain.pid, "S")

    def computing_was_seen():
        guest.wallprof("record", "-d", 0.3, "--stop", mode, "-p", chain.pid)
        return any(stack.endswith("compute") for stack in recorded_stacks(guest))

    wait_until(computing_was_seen, "the computing thread has been sampled")
    stacks = recorded_stacks(guest)
    assert_complete(stacks, "main;hidden;inlined;block;await_input;read")
    assert_complete(stacks, "worker;compute")


@pytest.mark.parametrize(
    "source, arguments, stack",
    [
        (
            "awkward.c",
            ["handler", 1],
            "_start;.*;in_handler;interrupted;__kernel_rt_sigreturn;handler;block;",
        ),
        ("awkward.c", ["alloca"], "_start;.*;main;in_alloca;with_alloca;read$"),
        *(
            ("wild_call.c", arguments, rf"{callers};\[unknown\]\+0x\w+;__kernel_rt_sigreturn;on_crash;")
            for arguments, callers in WILD_CALLS
        ),
        ("awkward.c", ["coroutine"], "libc[^;]*;coroutine;block;"),
        ("leaves_aarch64.c", ["generated"], r"_start;.*;main;generated;\[jit\][^;]*;sleep;"),
    ],
)
def test_an_awkward_frame_is_crossed_without_a_stop(guest, source, arguments, stack):
    process = start_asleep(guest, guest.build(source, SIGNED), *arguments)
    assert re.match(stack, joined(threads_now(guest, process.pid, "--stop=never")[0]))


@pytest.mark.parametrize(
    "how", [f"clang {SIGNED}", "gcc -g0 -fno-unwind-tables -fno-asynchronous-unwind-tables"]
)
def test_no_instruction_gives_a_wrong_stack(guest, how):
    program = build(guest, "frame_shapes.c", f"{how} -static -nostdlib {WORKLOADS / 'bare_libc_aarch64.c'}")
    *faults, totals = guest.run("taskset", 1, *guest.make("tools/single_step"), program).stdout.splitlines()
    scores = json.loads(totals)
    assert [fault for fault in faults if not fault.startswith("unfinished with sp_and_pc")] == []
    assert scores["all_registers"]["right"] > 500
    assert scores["sp_and_pc"]["right"] > 0.7 * scores["all_registers"]["right"]


def test_a_stripped_go_program_reaches_its_roots(guest):
    program = build_go(guest, "shop.go", "-ldflags=-s", GOARCH="arm64", CGO_ENABLED="0")
    shop = guest.start(guest.copy_in(program), ready=True)

    def both_are_seen():
        stacks = " ".join(map(joined, threads_now(guest, shop.pid, "--stop=never")))
        blocked = re.search(r"runtime.goexit;runtime.main;main.main;\S*take;\S*poll;\S*Syscall6", stacks)
        return blocked and "runtime.goexit;main.main.func1;main.tally" in stacks

    wait_until(both_are_seen, "the blocked and the computing goroutine have whole stacks")


def stop_often(guest, workload=(), tool=()):
    """The EINTRs that the stops admit to have left, and those that the program saw beyond its signals."""
    server = guest.start("taskset", 1, guest.build("interrupted.c"), *workload, ready=True)
    tid = sorted(map(int, guest.run("ls", f"/proc/{server.pid}/task").stdout.split()))[1]
    _, left = guest.run(
        "taskset", 1, *guest.make("tools/stop_often"), server.pid, tid, 100, *tool
    ).stdout.split()
    server.send("x")
    sent, interrupted, failed = map(int, server.read_line().split())
    assert sent > 0 and failed == 0
    return int(left), interrupted - sent


@pytest.mark.parametrize("tool", [[], ["blind"]])
def test_stops_neither_add_an_eintr_nor_swallow_one(guest, tool):
    assert stop_often(guest, tool=tool) == (0, 0)


def test_an_eintr_that_an_old_signal_frame_leaves_unrepaired_is_counted(guest):
    left, added = stop_often(guest, workload=["shallow"], tool=["blind"])
    assert 0 < added <= left


def test_a_lock_has_its_name_and_its_holder(guest):
    queue = start_asleep(guest, guest.build("mutex_queue.c", SIGNED), "chain")
    threads = {thread["tid"]: thread for thread in threads_now(guest, queue.pid, "--stop=never")}
    (waiter,) = [thread for thread in threads.values() if thread["resource"] == "archive_lock"]
    assert re.search(";consult_archive;pthread_mutex_lock(;|$)", joined(waiter))
    assert ";compact_archive;sleep;" in joined(threads[waiter["holder"]["tid"]])


@pytest.mark.parametrize("how", ["gcc -O2", "clang -O2 -no-pie"])
def test_no_loop_is_lost_or_invented(guest, how):
    shapes = start_asleep(guest, build(guest, "loop_shapes.c", how))
    guest.wallprof("record", "-d", 0.05, "-p", shapes.pid)
    assert_loop_shapes(guest, how)


def test_a_32_bit_program_is_refused_clearly(guest):
    require("clang", "ld.lld")
    flags = ("--target=armv7-linux-gnueabi", "-fuse-ld=lld", "-nostdlib", "-static", "-w")
    pause = guest.start(guest.build("pause_arm32.s", *flags, compiler="clang"))
    guest.wait_for_state(pause.pid, "S")
    result = guest.wallprof("-p", pause.pid, "-d", 0.1, status=None)
    assert "32-bit" in result.stdout + result.stderr


def test_a_recording_from_x86_64_opens(guest):
    recording = ROOT / "tests" / "recordings" / "version1.data"
    report = guest.report(guest.copy_in(recording))
    assert report["duration_s"] == pytest.approx(1.102456, abs=1e-6)
    assert {"ledger_lock", "/var/tmp/ledger/ledger.log"} <= {wait["resource"] for wait in report["waits"]}
