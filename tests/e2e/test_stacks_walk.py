"""Stacks reach their root, however the program was built and wherever it is; or they are marked."""

import json
import re

import pytest
from harness import require, wait_until
from servers import children_of
from stacks import (
    TOOLS,
    WILD_CALLS,
    assert_complete,
    frames_now,
    functions_of,
    record_stacks,
    stacks_with,
    start_blocked,
    wait_until_blocked,
    x86_64_only,
)

STOP_MODES = ["auto", "always", "never"]
FRAME_POINTERS = "-fno-omit-frame-pointer"

BUILDS = [
    "cc -fuse-ld=bfd -fPIE -pie",
    "cc -fuse-ld=bfd -static -O0",
    "cc -fuse-ld=gold -no-pie -O0",
    f"cc -fuse-ld=gold -static {FRAME_POINTERS}",
    f"cc -fuse-ld=lld -fPIE -pie {FRAME_POINTERS} -fcf-protection -fstack-clash-protection",
    "cc -fuse-ld=lld -fPIE -static-pie",
    "cc -fuse-ld=mold -no-pie",
    "cc -fuse-ld=mold -fPIE -static-pie -O0",
    "cc -fno-asynchronous-unwind-tables -O0 -gz",
    "clang -fuse-ld=lld -O0",
    f"clang -fno-plt {FRAME_POINTERS}",
    "musl-gcc",
    "musl-gcc -static -O0",
]


def build(lab, source, how):
    compiler, *flags = how.split()
    require(compiler, *(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", how)))
    return lab.build(source, *flags, compiler=compiler)


def start_awkward(lab, *arguments, how="cc"):
    return lab.start(build(lab, "awkward.c", how), *arguments, ready=True).pid


def stack_when_blocked(lab, pid, stop="never"):
    wait_until_blocked(pid)
    return max(
        (stacks := record_stacks(lab, pid, "--stop", stop, "--no-children", seconds=0.05)), key=stacks.get
    )


@pytest.mark.parametrize("how", BUILDS)
def test_every_build_has_the_same_stack_in_every_stop_mode(lab, how):
    chain = start_blocked(lab, build(lab, "chain.c", how))
    for stop in STOP_MODES:
        stacks = record_stacks(lab, chain.pid, "--stop", stop)
        assert_complete(stacks, "main;hidden;inlined;block")
        stacks_with(stacks, "block;await_input;read")
        assert_complete(stacks, "worker;compute")


@x86_64_only
@pytest.mark.slow
@pytest.mark.parametrize(
    "how, least_share",
    [
        ("cc", 1),
        ("cc -static -O0", 1),
        (f"cc -static {FRAME_POINTERS} -fcf-protection -fstack-clash-protection", 1),
        ("cc -static -fno-asynchronous-unwind-tables", 1),
        ("musl-gcc -static", 0.9),
    ],
)
def test_no_instruction_gives_a_wrong_stack(lab, how, least_share):
    *faults, totals = lab.run(TOOLS / "single_step", build(lab, "frame_shapes.c", how)).stdout.splitlines()
    scores = json.loads(totals)
    assert [fault for fault in faults if fault.startswith("wrong")] == []
    checked = sum(scores["all_registers"].values())
    assert checked > 2000
    assert scores["all_registers"]["right"] >= least_share * checked, faults[:20]
    assert scores["sp_and_pc"]["right"] >= 0.98 * least_share * checked


@pytest.mark.parametrize("flags", ["-O2", "-O0"])
@pytest.mark.parametrize("depth, innermost", [(3, "block"), (-3, "compute")])
def test_code_with_no_unwind_rules_reaches_main_even_if_it_never_returns(lab, flags, depth, innermost):
    pid = start_awkward(lab, "recurse", depth, how=f"cc -g0 -fno-asynchronous-unwind-tables {flags}")
    assert_complete(record_stacks(lab, pid, "--stop", "never"), f"main;recurse;recurse;recurse;{innermost}")


def test_a_sample_in_the_vdso_reaches_main(lab):
    stacks = record_stacks(lab, start_awkward(lab, "clock"))
    assert_complete(stacks, "main;read_clock;now_ns;clock_gettime")
    assert any(re.search(r";clock_gettime;(clock_gettime|\[vdso\])", stack) for stack in stacks)


@pytest.mark.parametrize("how", ["cc", "cc -O0", "musl-gcc"])
@pytest.mark.parametrize("on_other_stack", [0, 1])
def test_a_handler_is_followed_by_the_interrupted_function(lab, how, on_other_stack):
    pid = start_awkward(lab, "handler", on_other_stack, how=how)
    assert re.match(
        r"_start;.*;main;in_handler;interrupted;[^;]+;handler;block;", stack_when_blocked(lab, pid)
    )


@pytest.mark.parametrize("how", ["cc", "cc -static", "musl-gcc"])
def test_the_summary_marks_where_a_signal_interrupted(lab, how):
    stack_when_blocked(lab, start_awkward(lab, "handler", 0, how=how))
    assert " < handler < [signal] < interrupted < in_handler" in lab.wallprof("report").stdout


@pytest.mark.parametrize("how", ["cc", "cc -O0", "musl-gcc"])
@pytest.mark.parametrize("arguments, callers", WILD_CALLS)
def test_a_crash_at_a_wild_address_has_its_callers(lab, how, arguments, callers):
    pid = lab.start(build(lab, "wild_call.c", how), *arguments, ready=True).pid
    assert re.match(rf"{callers};\[unknown\]\+0x\w+;[^;]+;on_crash;", stack_when_blocked(lab, pid))


@pytest.mark.parametrize("how", ["cc", "cc -O0"])
@pytest.mark.parametrize("depth", [3000, -3000])
def test_three_thousand_frames_reach_main(lab, how, depth):
    stacks = record_stacks(lab, start_awkward(lab, "recurse", depth, how=how))
    assert_complete(stacks, "main;" + "recurse;" * 3000 + ("block" if depth > 0 else "compute"))


def test_a_stack_past_the_limit_is_marked_and_counted(lab):
    stack = stack_when_blocked(lab, start_awkward(lab, "recurse", 20000))
    assert stack.startswith("[truncated];recurse;") and stack.count("recurse") > 8000
    assert lab.report()["quality"]["complete_stacks"] == 0


@pytest.mark.parametrize("how", ["cc", "cc -O0"])
@pytest.mark.parametrize("innermost", ["block", "compute"])
def test_a_frame_of_one_mebibyte_is_crossed(lab, how, innermost):
    stacks = record_stacks(lab, start_awkward(lab, "huge", int(innermost == "compute"), how=how))
    assert_complete(stacks, f"main;huge_frame;{innermost}")


def test_a_coroutine_ends_at_its_own_root(lab):
    assert re.match(
        r"(__start_context|libc[^;]*);coroutine;block;",
        stack_when_blocked(lab, start_awkward(lab, "coroutine")),
    )


def test_both_sides_of_a_vfork_have_stacks(lab):
    pid = start_awkward(lab, "vfork")
    (child,) = children_of(pid)
    assert re.match("_start;.*;main;in_vfork;block;", stack_when_blocked(lab, child))
    assert re.match("_start;.*;main;in_vfork;vfork$", stack_when_blocked(lab, pid))


def test_a_parent_waiting_in_posix_spawn_reaches_main(lab):
    pid = start_awkward(lab, "spawn")
    wait_until(lambda: children_of(pid), "the child starts")
    assert re.match("_start;.*;main;in_spawn;posix_spawn;", stack_when_blocked(lab, pid))


@pytest.mark.parametrize(
    "situation, chain", [("alloca", "in_alloca;with_alloca"), ("realigned", "in_realigned;realigned")]
)
def test_a_frame_of_varying_size_needs_no_stop(lab, situation, chain):
    assert re.match(f"_start;.*;main;{chain};read$", stack_when_blocked(lab, start_awkward(lab, situation)))


def test_an_old_return_address_in_a_frame_is_not_believed(lab):
    pid = start_awkward(lab, "alloca", 1, how="cc -O0 -Wl,-z,now")
    true_stack = "_start;.*;main;in_alloca;with_alloca;read$"
    assert re.match(rf"\[truncated\];with_alloca;read$|{true_stack}", stack_when_blocked(lab, pid))
    assert re.match(true_stack, stack_when_blocked(lab, pid, "auto"))


@pytest.mark.parametrize(
    "arguments", [("smashed", 0), ("smashed", -1), ("smashed", 0x414141414141), ("looped",)]
)
@pytest.mark.parametrize("stop", ["never", "always"])
def test_a_corrupt_stack_is_cut_and_marked(lab, arguments, stop):
    stack = stack_when_blocked(lab, start_awkward(lab, *arguments), stop)
    assert re.match(r"\[truncated\];(smashed|looped;looped;close_loop);block;", stack)


@x86_64_only
def test_a_32_bit_program_is_refused_clearly(lab):
    (lab.directory / "pause.s").write_text(".globl _start\n_start: mov $29, %eax\nint $0x80\n")
    lab.run("cc", "-m32", "-nostdlib", "-static", "-o", "pause", "pause.s")
    try:
        pause = lab.start(lab.directory / "pause")
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    wait_until_blocked(pause.pid)
    result = lab.wallprof("-p", pause.pid, "-d", 0.1, status=None)
    assert "32-bit" in result.stdout + result.stderr


def test_stacks_now_finishes_a_frame_pointer_build(lab):
    chain = start_blocked(lab, lab.build("chain.c", "-O0"), "block")
    assert functions_of(frames_now(lab, chain.pid))[-1] == "_start"
