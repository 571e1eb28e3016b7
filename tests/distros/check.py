"""Builds wallprof in trees of other Debian releases, and runs the tests of stacks, locks and deadlocks there.

Usage: check.py [RELEASE...]. It ends with the line `N passed, N failed, N skipped`.
"""

import os
import sys
from collections import Counter
from pathlib import Path

import trees
from run import MAKE, ROOT, Tally, count_junit, count_tap, execute

UNIT_TESTS = ["cause_futex", "cause_files", "cause_children", "libc_sync", "recent_stacks", "unwind_names"]
END_TO_END = ["test_stacks_*.py", "test_libc.py", "test_waits.py"]
# The trees have none of the compilers, runtimes, servers and tools that these need.
LEFT_OUT = "clang lld mold rust node java redis nginx postgres sqlite network_namespace".split()

# What a release cannot pass, and why. Each is shown, and counted as skipped.
SHORTFALLS = {
    "bullseye": {
        "test_stacks_walk.py::test_no_instruction_gives_a_wrong_stack[cc-1]": (
            "walks from two instructions of glibc 2.31's loader, which has no unwind rules, end unfinished"
        ),
    },
    "sid": {
        "test_stacks_walk.py::test_no_instruction_gives_a_wrong_stack[musl-gcc -static-0.9]": (
            "printf has a frame of varying size since musl 1.2.6, so more walks from sp and pc end unfinished"
        ),
    },
}


def run_in(tree, *command):
    return execute([ROOT / "tests/distros/enter.sh", tree, *command])


def check_release(tally, release):
    try:
        tree = trees.provide(release)
    except trees.Unavailable as error:
        tally.add(f"{release}: tree", 1, f"{error}\n", Counter())
        return
    programs = [f"build/unit/test_{name}" for name in UNIT_TESTS]
    status, output = run_in(tree, "CFLAGS=-O2 -g1", *MAKE, "all", "tools", *programs)
    if not tally.add(f"{release}: make", status, output, Counter(passed=status == 0)):
        return
    for program in programs:
        status, output = run_in(tree, "CMOCKA_MESSAGE_OUTPUT=TAP", program)
        tally.add(f"{release}: {program}", status, output, count_tap(output))

    report = tree / "out/report.xml"
    report.unlink(missing_ok=True)
    files = sorted(
        f"/src/tests/e2e/{path.name}" for name in END_TO_END for path in ROOT.glob(f"tests/e2e/{name}")
    )
    options = ["-q", "-rsfE", "--junitxml=report.xml", "-k", f"not ({' or '.join(LEFT_OUT)})"]
    for test, reason in SHORTFALLS.get(release, {}).items():
        options.append(f"--deselect=tests/e2e/{test}")
        tally.counts["skipped"] += 1
        print(f"SKIPPED {test}: {reason}")
    # The sources are read-only, and GCC 10 writes split DWARF into the working directory.
    status, output = run_in(tree, "env", "--chdir=build", "python3", "-m", "pytest", *options, *files)
    if tally.add(f"{release}: end to end", status, output, count_junit(report)):
        print(*(line for line in output.splitlines(True) if line.startswith("SKIPPED")), sep="", end="")


def main():
    if os.geteuid() != 0:
        sys.exit(f"{Path(__file__).name}: making and entering the trees needs root; use sudo")
    tally = Tally()
    try:
        for release in sys.argv[1:] or trees.releases():
            check_release(tally, release)
    except trees.Unavailable as error:
        tally.add("archive", 1, f"{error}\n", Counter())
    return tally.conclude()


if __name__ == "__main__":
    sys.exit(main())
