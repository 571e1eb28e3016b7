"""Runs wallprof beside its peers. `make bench` starts this, with tests/e2e on the path."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

import pytest

import accuracy
import cost
import python_service
import reports
import slowdown
import steady
from harness import BUILT_WALLPROF, Lab
from samplers import LIGHTER_SAMPLERS, SAMPLERS
from table import CannotRun

# Measurements that take long and vary little get a third of the rounds.
Bench = namedtuple("Bench", "lab samplers peers rounds long_rounds")
BENCHMARKS = {
    benchmark.__name__: benchmark
    for module in (slowdown, steady, cost, python_service, accuracy, reports)
    for benchmark in module.BENCHMARKS
}
PEERS = [name for name in SAMPLERS if name != "wallprof"] + [*LIGHTER_SAMPLERS, *python_service.PEERS]


def parse_arguments():
    parser = argparse.ArgumentParser(description="Runs wallprof beside its peers.")
    parser.add_argument("--only", nargs="*", choices=BENCHMARKS)
    parser.add_argument("--peers", nargs="*", choices=[*PEERS, "none"])
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contender gets at least")
    return parser.parse_args()


def run(benchmark, peers, rounds):
    samplers = {name: sampler for name, sampler in SAMPLERS.items() if name in ["wallprof", *peers]}
    with tempfile.TemporaryDirectory(prefix="wallprof-bench-", dir="/var/tmp") as name:
        Path(name).chmod(0o755)
        shutil.copy(BUILT_WALLPROF, Path(name) / "wallprof")
        lab = Lab(Path(name), Path(name))
        try:
            benchmark(Bench(lab, samplers, peers, rounds, max(rounds // 3, 1)))
        except (CannotRun, pytest.skip.Exception) as reason:
            print(f"\n{benchmark.__name__} cannot run: {reason}")
        finally:
            lab.close()


def main():
    arguments = parse_arguments()
    # A background job inherits SIGINT as ignored, and so would the samplers that it has to stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)
    for name in arguments.only or BENCHMARKS:
        began = time.monotonic()
        run(BENCHMARKS[name], arguments.peers or PEERS, arguments.rounds)
        print(f"({name} took {time.monotonic() - began:.0f} s)")


if __name__ == "__main__":
    main()
