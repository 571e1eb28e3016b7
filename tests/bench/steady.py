"""wallprof's own CPU once it has started up, against the floor and on a pool that keeps waking."""

import time
from collections import namedtuple
from functools import partial

from harness import BUILT_WALLPROF, Lab
from servers import QUIET
from table import alternate, show

WARM_UP_S = 2
WINDOW_S = 2
PoolCost = namedtuple("PoolCost", "cpu_percent samples_per_s rate_hz")


def cpu_percent(pid: int, warm_up_s: float) -> float:
    process_clock = ~pid << 3 | 2  # as clock_getcpuclockid makes it
    time.sleep(warm_up_s)
    first, began = time.clock_gettime(process_clock), time.monotonic()
    time.sleep(WINDOW_S)
    return 100 * (time.clock_gettime(process_clock) - first) / (time.monotonic() - began)


def recorder_cpu_percent(lab: Lab, pid: int, *options: object) -> float:
    recorder = lab.start_recording(*options, "-p", pid, **QUIET)
    percent = cpu_percent(recorder.pid, WARM_UP_S)
    lab.finish_recording(recorder)
    return percent


def beside_computing_thread(lab: Lab, sleepers: int, is_floor: bool = False) -> list[float]:
    workload = lab.start(lab.build("throughput.c"), "compute", sleepers, ready=True)
    if is_floor:
        timer = lab.start(BUILT_WALLPROF.parent / "tools" / "floor", workload.pid)
        percent = cpu_percent(timer.pid, 0.1)
    else:
        percent = recorder_cpu_percent(lab, workload.pid, "-F", 99)
    workload.communicate(b"")
    return [percent]


def floor(bench) -> None:
    lab = bench.lab
    user_lab = Lab(lab.directory / "user", lab.programs)
    user_lab.directory.mkdir()
    user_lab.drop_privileges()
    lab.cleanups.append(user_lab.close)
    contenders = {
        "the floor": partial(beside_computing_thread, lab, 0, is_floor=True),
        "wallprof": partial(beside_computing_thread, lab, 0),
        "without root": partial(beside_computing_thread, user_lab, 0),
        "beside 1,000 sleepers": partial(beside_computing_thread, lab, 1000),
    }
    show("Own CPU after start-up: a computing thread", "%", alternate(contenders, bench.rounds))


def pool_cost(lab: Lab, pid: int, *options: object) -> list[PoolCost]:
    percent = recorder_cpu_percent(lab, pid, *options)
    window = lab.report("--from", WARM_UP_S, "--to", WARM_UP_S + WINDOW_S - 0.1)
    samples_per_s = window["quality"]["samples"] / (WINDOW_S - 0.1)
    return [PoolCost(percent, samples_per_s, window["quality"]["rate_hz"])]


def pool(bench) -> None:
    pid = bench.lab.start(bench.lab.build("waking_pool.c"), 1000, ready=True).pid
    contenders = {
        "wallprof -F 99": partial(pool_cost, bench.lab, pid, "-F", 99),
        "wallprof": partial(pool_cost, bench.lab, pid),
    }
    costs = alternate(contenders, bench.rounds)
    title = "1,000 threads that wake every 10 to 100 ms"
    show(f"Own CPU after start-up: {title}", "%", costs, lambda cost: cost.cpu_percent)
    show(f"Samples: {title}", "/s", costs, lambda cost: cost.samples_per_s)
    show(
        f"Own CPU per sample: {title}", "us", costs, lambda cost: 1e4 * cost.cpu_percent / cost.samples_per_s
    )
    show(f"Rate reached: {title}", "Hz", costs, lambda cost: cost.rate_hz)


BENCHMARKS = [floor, pool]
