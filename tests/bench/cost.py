"""What each tool itself costs: CPU, memory, file size and time to an answer."""

import time
from collections import namedtuple
from functools import partial

from commands import usage_of
from samplers import EU_STACK, GDB, RECORDING, Wallprof
from servers import children_of
from table import CannotRun, alternate, show

Cost = namedtuple("Cost", "cpu_percent memory_mib kb_per_s rate_hz")
SHORT_S = 3
STACKS_ROUNDS = 7


def cost_of(sampler, duration_s):
    """Start-up and finishing are included."""
    with sampler:
        time.sleep(duration_s)
    rate_hz = sampler.lab.report(RECORDING)["quality"]["rate_hz"] if isinstance(sampler, Wallprof) else None
    wall_s, cpu_s, memory_mib = sampler.usage
    return [Cost(100 * cpu_s / wall_s, memory_mib, sampler.size() / 1000 / duration_s, rate_hz)]


def compare_runs(bench, title, pids, runs):
    """`runs` are a sampler's name and a duration."""
    contenders = {
        f"{name}, {seconds} s": partial(cost_of, bench.samplers[name](bench.lab, pids), seconds)
        for name, seconds in runs
        if name in bench.samplers
    }
    costs = alternate(contenders, bench.long_rounds)
    show(f"Own CPU: {title}", "%", costs, lambda cost: cost.cpu_percent)
    costs = {name: done for name, done in costs.items() if not isinstance(done, CannotRun)}
    show(f"Own memory: {title}", "MiB", costs, lambda cost: cost.memory_mib)
    show(f"Output: {title}", "kB/s", costs, lambda cost: cost.kb_per_s)
    ours = {name: done for name, done in costs.items() if done[0].rate_hz}
    show(f"Rate reached: {title}", "Hz", ours, lambda cost: cost.rate_hz)


def compare(bench, title, pids, duration_s, *peers):
    """perf, whose figures the goals refer to, runs as long as wallprof."""
    others = [(name, SHORT_S) for name in peers]
    compare_runs(bench, title, pids, [("wallprof", duration_s), ("perf", duration_s), *others])


def start_crowd(lab, sleepers):
    return lab.start(lab.build("lifecycles.c"), "crowd", sleepers, ready=True).pid


def crowd(bench):
    pid = start_crowd(bench.lab, 1000)
    compare(bench, "1,000 sleeping threads and a busy one", [pid], 15, "perf-switches", "offcputime")


def large_crowd(bench):
    compare(bench, "10,000 sleeping threads and a busy one", [start_crowd(bench.lab, 10_000)], 10)


def processes(bench):
    script = f"for i in $(seq 200); do sleep 600 & done; exec {bench.lab.build('lifecycles.c')} spin"
    parent = bench.lab.start("sh", "-c", script, ready=True).pid
    compare(bench, "200 sleeping processes and a busy one", [parent, *children_of(parent)], 5)


def duration(bench):
    pid = bench.lab.start(bench.lab.build("lifecycles.c"), "spin", ready=True).pid
    runs = [("wallprof", SHORT_S), ("wallprof", 10 * SHORT_S), ("perf", SHORT_S)]
    compare_runs(bench, "a computing thread", [pid], runs)


def wakers(bench):
    pid = bench.lab.start(bench.lab.build("handoffs.c"), "turns", ready=True).pid
    runs = [("wallprof", 2 * SHORT_S), ("wallprof-no-wakers", 2 * SHORT_S)]
    compare_runs(bench, "four threads that queue on a condition", [pid], runs)


def stacks(bench):
    pid = start_crowd(bench.lab, 1000)
    commands = {"wallprof": [bench.lab.wallprof_path, "stacks", "-p"], "eu-stack": EU_STACK, "gdb": GDB}
    contenders = {
        name: lambda words=words: [usage_of(bench.lab, *words, pid)]
        for name, words in commands.items()
        if name in bench.samplers
    }
    results = alternate(contenders, STACKS_ROUNDS)
    show("The stacks of 1,000 threads", "ms", results, lambda usage: 1000 * usage.wall_s)


BENCHMARKS = [crowd, large_crowd, processes, duration, wakers, stacks]
