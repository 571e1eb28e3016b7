"""Runs the linters and every test, and ends with the line `N passed, N failed, N skipped`."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import conda

ROOT = Path(__file__).resolve().parents[1]
CPU_COUNT = len(os.sched_getaffinity(0))
MAKE = ["make", "-s", "-k", f"-j{CPU_COUNT}", "WERROR=1"]
PAGE = "analysis/html/page"
CPUS = ("x86_64", "aarch64")
FUZZ_RUNS = 20000
HANG_S = 2400
# Where wallprof's threads have most to do with each other.
THREADED_TESTS = "threads connections lifecycles recording system top waits growth stalls watch".split()
SANITIZABLE = ["not slow", "not unsanitized"]
# The end-to-end tests by their marks, and how many of their files run at once. Most sleep half the time.
GROUPS = {
    "alone": ("alone", 0),
    "calm": ("calm and not alone", min(CPU_COUNT + 1, 8)),
    "side by side": ("not calm and not alone", min(2 * CPU_COUNT, 8)),
}
# In CI any other skip is a failure. A machine has hardware counters or it has not.
EXPECTED_SKIPS = {"this machine has hardware counters", "this machine has no hardware counters"}
# Each release of these formats or judges differently. The code is held to those of Debian 12.
LINTER_RELEASES = {"clang-format": "14", "clang-tidy": "14", "black": "23"}


def sources(*patterns):
    paths = (path.relative_to(ROOT) for pattern in patterns for path in ROOT.rglob(pattern))
    return sorted(path for path in paths if path.parts[0] != "build" and not path.parts[0].startswith("."))


def execute(command, capture=True, **environment):
    """The exit status and the output. A command that hangs or cannot start has failed like any other."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} if capture else {}
    try:
        result = subprocess.run(
            command,
            cwd=ROOT,
            env={**os.environ, "G_SLICE": "always-malloc", **environment},  # or GLib hides blocks from ASan
            stdin=subprocess.DEVNULL,
            timeout=HANG_S,
            **streams,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return 1, f"{error}\n"
    return result.returncode, (result.stdout or b"").decode(errors="replace")


def judge_skip(test, reason):
    if not os.environ.get("CI") or reason in EXPECTED_SKIPS:
        return "skipped"
    print(f"{test} may not be skipped in CI: {reason}")
    return "failed"


def count_tap(output):
    """cmocka's results. It marks a skipped test "not ok"."""
    return Counter(
        judge_skip(line, "see the test")
        if "# SKIP" in line
        else "failed"
        if line.startswith("not")
        else "passed"
        for line in re.findall(r"^(?:not )?ok \d+ .*", output, re.MULTILINE)
    )


def count_junit(path):
    counts = Counter()
    for case in ElementTree.parse(path).iter("testcase") if path.exists() else []:
        marks = {child.tag: child.get("message") for child in case}
        if marks.keys() & {"failure", "error"}:
            counts["failed"] += 1
        else:
            counts[judge_skip(case.get("name"), marks["skipped"]) if "skipped" in marks else "passed"] += 1
    return counts


def run_check(command):
    """The exit status, the output and the counts, as of each kind of step below."""
    status, output = execute(command)
    return status, output, Counter(passed=status == 0)


def run_cmocka(program):
    status, output = execute([program], CMOCKA_MESSAGE_OUTPUT="TAP")
    return status, output, count_tap(output)


def run_fuzzer(program):
    options = ["-seed=1", f"-runs={FUZZ_RUNS}", "-max_total_time=15", "-timeout=30"]
    return run_check([program, *options, "-dict=tests/fuzz/words.dict", f"-artifact_prefix={program}-"])


def run_linter(name, command):
    release = name in LINTER_RELEASES and re.search(r"(\d+)\.\d+\.\d+", execute([name, "--version"])[1])
    if not release or release[1] == LINTER_RELEASES[name]:
        return run_check(command)
    reason = f"the code is held to release {LINTER_RELEASES[name]}, and this is {release[1]}"
    print(f"{name} is skipped: {reason}")
    return 0, "", Counter([judge_skip(name, reason)])


def run_pytest(*arguments, prefix=(), **options):
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory) / "report.xml"
        command = [*prefix, sys.executable, "-m", "pytest", "-q", "-rsfE", f"--junitxml={report}", *arguments]
        return *execute(command, **options), count_junit(report)


def describe(counts):
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))


class Tally:
    def __init__(self):
        self.counts = Counter()
        self.failures = []
        self.last_time = time.monotonic()

    def add(self, name, status, output, counts):
        """A step that crashed, leaked or ran no test has failed, whatever it counted."""
        if (status != 0 or not counts) and not counts["failed"]:
            counts["failed"] = 1
        self.counts += counts
        if counts["failed"]:
            self.failures.append(name)
            print(output, end="")
        now = time.monotonic()
        verdict = "FAIL" if counts["failed"] else "ok"
        detail = f" ({describe(counts)})" if sum(counts.values()) > 1 else ""
        print(f"{verdict:4} {now - self.last_time:6.1f} s  {name}{detail}", flush=True)
        self.last_time = now
        return not counts["failed"]

    def conclude(self):
        """Prints the closing lines, and returns the exit status."""
        for name in self.failures:
            print(f"FAILED: {name}")
        print(describe(self.counts))
        return 1 if self.failures else 0

    def check(self, name, command):
        return self.add(name, *run_check(command))

    def side_by_side(self, run, names):
        """`run` takes a name, and returns the exit status, the output and the counts."""
        with ThreadPoolExecutor(CPU_COUNT) as pool:
            for name, result in zip(names, pool.map(run, names)):
                self.add(name, *result)

    def pytest(self, name, *arguments, **environment):
        return self.add(name, *run_pytest(*arguments, capture=False, **environment))

    def end_to_end(self, name, marks, *files, **options):
        for group, (selection, workers) in GROUPS.items():
            arguments = [
                "-m",
                " and ".join([*marks, selection]),
                "--dist=loadfile",
                f"--numprocesses={workers}",
            ]
            self.pytest(f"{name}, {group}", *arguments, *files, **options)


def run_linters(tally):
    linters = {
        "layout": [sys.executable, "tests/check_layout.py"],
        "clang-format": ["clang-format", "--dry-run", "--Werror", *sources("*.[ch]", "*.cpp")],
        "black": ["black", "--quiet", "--check", "--diff", *sources("*.py")],
        "flake8": ["flake8", *sources("*.py")],
        "shellcheck": ["shellcheck", ".ci/run", *sources("*.sh", "*.bash")],
        "tsc": ["tsc", "--project", PAGE],
        # A Node that is not Debian's does not look for Debian's modules by itself.
        "eslint": ["env", "NODE_PATH=/usr/share/nodejs", "eslint", "--format=unix", PAGE],
        "clang-tidy": [*MAKE, "tidy"],
    }
    tally.side_by_side(lambda name: run_linter(name, linters[name]), linters)


def run_unit_tests(tally):
    other_cpus = tuple(cpu for cpu in CPUS if cpu != platform.machine())
    names = [path.stem for path in sources("tests/unit/test_*.c") if not path.stem.endswith(other_cpus)]
    for variant in ("", "asan"):
        directory = Path("build", variant, "unit")
        if tally.check(f"make {directory}", [*MAKE, f"VARIANT={variant}", "unit-tests"]):
            tally.side_by_side(run_cmocka, [f"{directory}/{name}" for name in names])


def run_fuzzers(tally):
    if tally.check("make build/fuzz", [*MAKE, "VARIANT=fuzz", "CC=clang", "fuzzers"]):
        tally.side_by_side(run_fuzzer, [f"build/fuzz/{path.stem}" for path in sources("tests/fuzz/fuzz_*.c")])


def run_end_to_end(tally):
    if tally.check("make build/wallprof", [*MAKE, "all", "tools", "build/demo/ledger"]):
        tally.end_to_end("end to end", [], WALLPROF=str(ROOT / "build/wallprof"))


def run_end_to_end_sanitized(tally):
    if tally.check("make build/asan/wallprof", [*MAKE, "VARIANT=asan"]):
        tally.end_to_end("end to end, sanitized", SANITIZABLE, WALLPROF=str(ROOT / "build/asan/wallprof"))


def run_end_to_end_for_races(tally):
    if not tally.check("make build/tsan/wallprof", [*MAKE, "VARIANT=tsan", "all", "build/tsan/one_race"]):
        return
    # GCC 12's ThreadSanitizer cannot start where the kernel randomises 32 bits of each address.
    fixed_addresses = ["setarch", "--addr-no-randomize"]
    _, output = execute([*fixed_addresses, "build/tsan/one_race"])
    is_seen = set(re.findall(r"Location is global '(\w+)'", output)) == {"unguarded"}
    tally.add("a planted race is seen", not is_seen, output, Counter(passed=is_seen))
    files = [f"tests/e2e/test_{name}.py" for name in THREADED_TESTS]
    program = str(ROOT / "build/tsan/wallprof")
    tally.end_to_end("end to end, for races", SANITIZABLE, *files, prefix=fixed_addresses, WALLPROF=program)


def run_other_versions(tally):
    prefixes = conda.provide(os.environ.get("VERSIONS", "").split())
    if prefixes and tally.check("make build/wallprof", [*MAKE, "all", "tools"]):
        selection = ["-m", "other_version or statistical"]
        tally.pytest("other versions", *selection, CONDA_PREFIXES=os.pathsep.join(map(str, prefixes)))


def run_guests(tally):
    """Side by side. Each run fetches and builds what its guest needs."""
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda cpu: run_pytest("tests/vm", f"--cpu={cpu}", WERROR="1"), CPUS)
        for cpu, (status, output, counts) in zip(CPUS, results):
            print(output, end="")
            tally.add(f"{cpu} guest", status, "", counts)


STAGES = {
    "unit": run_unit_tests,
    "e2e": run_end_to_end,
    "e2e-asan": run_end_to_end_sanitized,
    "e2e-tsan": run_end_to_end_for_races,
    "versions": run_other_versions,
    "lint": run_linters,
    "fuzz": run_fuzzers,
    "vm": run_guests,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"any of {', '.join(STAGES)}; default all")
    stages = parser.parse_args().stages or STAGES
    if unknown := set(stages) - set(STAGES):
        parser.error(f"unknown stage {unknown.pop()}")

    tally = Tally()
    with tempfile.TemporaryDirectory(prefix="wallprof-programs-") as built:
        Path(built).chmod(0o755)
        os.environ["BUILT_WORKLOADS"] = built
        for stage in stages:
            STAGES[stage](tally)
    return tally.conclude()


if __name__ == "__main__":
    sys.exit(main())
