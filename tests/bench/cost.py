"""What each tool itself costs: CPU, memory, file size and time to an answer."""

import time
from collections import namedtuple
from functools import partial

from commands import usage_of
from samplers import EU_STACK, GDB, RECORDING, Wallprof
from servers import children_of
from table import alternate, show

Cost = namedtuple("Cost", "cpu_percent memory_mib size_kb rate_hz")
SHORT_S = 3
STACKS_ROUNDS = 7


def cost_of(sampler, duration_s):
    with sampler:
        time.sleep(duration_s)
    rate_hz = sampler.lab.report(RECORDING)["quality"]["rate_hz"] if isinstance(sampler, Wallprof) else None
    usage = sampler.usage
    return [Cost(100 * usage.cpu_s / usage.wall_s, usage.memory_mib, sampler.size() / 1000, rate_hz)]


def show_costs(title, contenders):
    """Each runs once: these figures vary little, and the runs are long."""
    costs = alternate(contenders, 1)
    show(f"Own CPU: {title}", "%", costs, lambda cost: cost.cpu_percent)
    show(f"Own memory: {title}", "MiB", costs, lambda cost: cost.memory_mib)
    show(f"Size of the output: {title}", "kB", costs, lambda cost: cost.size_kb)
    ours = {name: runs for name, runs in costs.items() if isinstance(runs, list) and runs[0].rate_hz}
    show(f"Rate reached: {title}", "Hz", ours, lambda cost: cost.rate_hz)


def compare(bench, title, pids, duration_s):
    contenders = {
        name: partial(cost_of, sampler(bench.lab, pids), duration_s)
        for name, sampler in bench.samplers.items()
        if name != "wallprof-no-perf"
    }
    show_costs(f"{title}, {duration_s} s", contenders)


def start_crowd(lab, sleepers):
    return lab.start(lab.build("lifecycles.c"), "crowd", sleepers, ready=True).pid


def crowd(bench):
    compare(bench, "1,000 sleeping threads and a busy one", [start_crowd(bench.lab, 1000)], 15)


def large_crowd(bench):
    compare(bench, "10,000 sleeping threads and a busy one", [start_crowd(bench.lab, 10_000)], SHORT_S)


def processes(bench):
    script = f"for i in $(seq 200); do sleep 600 & done; exec {bench.lab.build('lifecycles.c')} spin"
    parent = bench.lab.start("sh", "-c", script, ready=True).pid
    compare(bench, "200 sleeping processes and a busy one", [parent, *children_of(parent)], SHORT_S)


def duration(bench):
    pid = bench.lab.start(bench.lab.build("lifecycles.c"), "spin", ready=True).pid
    runs = [("wallprof", SHORT_S), ("wallprof", 10 * SHORT_S), ("perf", SHORT_S)]
    contenders = {
        f"{name}, {seconds} s": partial(cost_of, bench.samplers[name](bench.lab, [pid]), seconds)
        for name, seconds in runs
        if name in bench.samplers
    }
    show_costs("a computing thread", contenders)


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


BENCHMARKS = [crowd, large_crowd, processes, duration, stacks]
