"""What the tests of loops share."""

import re

from harness import WORKLOADS


def marked_loops(source):
    """The first and last line of each loop, by the name in the comments "NAME {" and "NAME }"."""
    lines = {}
    for number, line in enumerate((WORKLOADS / source).read_text().splitlines(), 1):
        for name in re.findall(r"(\w+) [{}]", line.partition("/*")[2]):
            lines[name] = (*lines.get(name, ()), number)
    return lines


def loops_in(lab, source):
    loops = lab.report("--view", "loops")["loops"]
    return [loop for loop in loops if loop["file"].endswith(source)]


def assert_loop_shapes(lab, build):
    """The recording of loop_shapes.c has just the loops that are marked there."""
    expected = {
        (
            name.removesuffix("_middle").removesuffix("_inner"),
            lines,
            name.count("_middle") + 2 * name.count("_inner"),
        )
        for name, lines in marked_loops("loop_shapes.c").items()
    }
    loops = loops_in(lab, "loop_shapes.c")
    found = [loop for loop in loops if loop["function"] != "interpreting"]
    if "-O0" not in build:
        assert len(loops) - len(found) == 1
    assert {
        (loop["function"], (loop["first_line"], loop["last_line"]), loop["depth"]) for loop in found
    } == expected
