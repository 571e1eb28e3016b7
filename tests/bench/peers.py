"""wallprof and the tools that it is compared with, and what the benchmarks share."""

import contextlib
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import BUILT_WALLPROF, Lab  # noqa: E402

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
OUTPUT = "profile.data"
PERF = ["perf", "record", "--call-graph", "dwarf", "-o", OUTPUT, "-e", "cpu-clock/freq=99/"]
GDB = ["gdb", "-q", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "thread apply all bt"]

# Each samples the given processes until it gets SIGINT.
SAMPLERS = {
    "wallprof": lambda pids: [BUILT_WALLPROF, "record", "-o", OUTPUT, "-p", pids],
    "wallprof --no-perf": lambda pids: [BUILT_WALLPROF, "record", "--no-perf", "-o", OUTPUT, "-p", pids],
    "perf": lambda pids: [*PERF, "-p", pids],
    "perf with switches": lambda pids: [*PERF, "-e", "context-switches/period=1/", "-p", pids],
    "offcputime": lambda pids: ["/usr/sbin/offcputime", "-p", pids.split(",")[0]],
    "eu-stack loop": lambda pids: [
        "sh",
        "-c",
        f"while eu-stack -p {pids.split(',')[0]}; do sleep 0.01; done",
    ],
}


class CannotRun(Exception):
    pass


@contextlib.contextmanager
def new_lab():
    with tempfile.TemporaryDirectory(prefix="wallprof-bench-", dir="/var/tmp") as name:
        Path(name).chmod(0o755)
        shutil.copy(BUILT_WALLPROF, Path(name) / "wallprof")
        lab = Lab(Path(name), Path(name))
        try:
            yield lab
        finally:
            lab.close()


def start(lab, command):
    if not shutil.which(command[0]):
        raise CannotRun(f"{command[0]} is not installed")
    return lab.start(*command, **QUIET)


def finish(process):
    """Reaps the process. Returns its CPU seconds and its peak memory in MiB."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@contextlib.contextmanager
def sampling(lab, name, *pids, warm_up_s=1.0):
    """Yields the sampler's process once it has had time to load. It gets `cost` when it has ended."""
    process = start(lab, SAMPLERS[name](",".join(map(str, pids))))
    time.sleep(warm_up_s)
    if process.poll() is not None:
        raise CannotRun(f"it exited with status {process.returncode}")
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGINT)
        process.cost = finish(process)


def timed(lab, *command):
    """Seconds and peak MiB of a command."""
    began = time.monotonic()
    process = start(lab, command)
    _, memory = finish(process)
    if process.returncode != 0:
        raise CannotRun(f"it exited with status {process.returncode}")
    return time.monotonic() - began, memory


def compare(title, unit, contenders, rounds):
    """Runs each of `contenders`, a name and a function that gives a figure, in turn, and prints the table."""
    figures = {name: [] for name in contenders}
    reasons = {}
    for _ in range(rounds):
        for name, measure in contenders.items():
            try:
                if name not in reasons:
                    figures[name].append(measure())
            except CannotRun as reason:
                reasons[name] = reason
    print(f"\n{title}")
    ours = statistics.median(next(iter(figures.values())) or [0])
    for name, values in figures.items():
        if name in reasons:
            print(f"  {name:24} cannot run: {reasons[name]}")
            continue
        median = statistics.median(values)
        ratio = f"{median / ours:7.1f}x" if ours > 0 else ""
        print(
            f"  {name:24} {median:9.2f} {unit:4} {ratio}  from {min(values):.2f} to {max(values):.2f}",
            flush=True,
        )


def run_chosen(benchmarks):
    """Runs those named on the command line, or all."""
    for benchmark in benchmarks:
        if len(sys.argv) == 1 or benchmark.__name__ in sys.argv[1:]:
            with new_lab() as lab:
                benchmark(lab)
