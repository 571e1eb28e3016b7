"""Loops are found in optimised machine code, and their times are right."""

import pytest
from harness import read_line, require, wait_until_asleep
from loops import assert_loop_shapes, loops_in, marked_loops


def record_at_rest(lab, program):
    target = lab.start(program, ready=True)
    wait_until_asleep(target.pid)
    lab.wallprof("record", "-d", 0.05, "-p", target.pid)


@pytest.mark.alone
@pytest.mark.slow
def test_a_computing_and_a_waiting_loop_are_within_5_percent(lab):
    target = lab.start(lab.build("two_loops.c"), ready=True)
    recorder = lab.start_recording("-F", 250, "-p", target.pid)
    target.stdin.write(b"x")
    target.stdin.flush()
    measured = dict(zip(["computing", "waiting"], map(float, read_line(target).split())))
    lab.finish_recording(recorder)

    marks = marked_loops("two_loops.c")
    loops = {(loop["first_line"], loop["last_line"]): loop for loop in loops_in(lab, "two_loops.c")}
    assert set(loops) == set(marks.values())
    for name, seconds in measured.items():
        assert loops[marks[name]]["function"] == "work"
        assert loops[marks[name]]["seconds"] == pytest.approx(seconds, rel=0.05)
        by_hand = lab.report("--view", "lines", "--lines", "two_loops.c:%d-%d" % marks[name])
        assert by_hand["wall_s"] == pytest.approx(seconds, rel=0.05)
    assert loops[marks["computing"]]["blocked_s"] < 0.05 * measured["computing"]
    assert loops[marks["waiting"]]["running_s"] < 0.05 * measured["waiting"]


BUILDS = [
    "gcc -O0",
    "gcc -O2",
    "gcc -O3 -fno-pie -no-pie",
    "gcc -Os -static",
    "gcc -O2 -fno-plt",
    "clang -O0",
    "clang -O2",
]


@pytest.mark.parametrize("build", BUILDS)
def test_no_loop_is_lost_or_invented(lab, build):
    compiler, *flags = build.split()
    require(compiler)
    record_at_rest(lab, lab.build("loop_shapes.c", *flags, compiler=compiler))
    assert_loop_shapes(lab, build)


def test_a_stripped_program_has_loops_by_address(lab):
    program = lab.build("loop_shapes.c", "-s")
    record_at_rest(lab, program)
    loops = [loop for loop in lab.report("--view", "loops")["loops"] if loop["module"] == program.name]
    assert len({loop["address"] for loop in loops}) == len(marked_loops("loop_shapes.c")) + 1
    assert "by their address" in lab.wallprof("report", "--view", "loops", "--idle", "show").stdout
