"""wallprof's own CPU once it has started up, against the floor and on a pool that keeps waking."""

import statistics
import time
from collections import namedtuple
from functools import partial

from harness import BUILT_WALLPROF, Lab
from samplers import PAID_BACK_S
from servers import QUIET
from slowdown import rate_of
from table import alternate, show

STARTED_S = 1
BACKED_OFF_S = 2.5
WINDOWS = 4
WINDOW_S = 0.5
PoolCost = namedtuple("PoolCost", "cpu_percent samples_per_s rate_hz")


def cpu_percents(pid: int, warm_up_s: float) -> list[float]:
    """In several windows, whose median leaves out what is done once but late, as kallsyms is read."""
    process_clock = ~pid << 3 | 2  # as clock_getcpuclockid makes it
    time.sleep(warm_up_s)
    return [100 * rate_of(partial(time.clock_gettime, process_clock), WINDOW_S) for _ in range(WINDOWS)]


def recorder_cpu_percents(lab: Lab, pid: int, warm_up_s: float, *options: object) -> list[float]:
    recorder = lab.start_recording(*options, "-p", pid, **QUIET)
    percents = cpu_percents(recorder.pid, warm_up_s)
    lab.finish_recording(recorder)
    return percents


def beside_computing_thread(lab: Lab, sleepers: int, is_floor: bool = False) -> list[float]:
    workload = lab.start(lab.build("throughput.c"), "compute", sleepers, ready=True)
    if is_floor:
        percents = cpu_percents(lab.start(BUILT_WALLPROF.parent / "tools" / "floor", workload.pid).pid, 0)
    else:
        percents = recorder_cpu_percents(lab, workload.pid, BACKED_OFF_S if sleepers else STARTED_S, "-F", 99)
    workload.communicate(b"")
    return percents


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


def pool_cost(lab: Lab, pid: int, warm_up_s: float, *options: object) -> list[PoolCost]:
    percent = statistics.mean(recorder_cpu_percents(lab, pid, warm_up_s, *options))
    length_s = WINDOWS * WINDOW_S
    quality = lab.report("--from", warm_up_s, "--to", warm_up_s + length_s)["quality"]
    return [PoolCost(percent, quality["samples"] / length_s, quality["rate_hz"])]


def pool(bench) -> None:
    pid = bench.lab.start(bench.lab.build("waking_pool.c"), 1000, ready=True).pid
    contenders = {
        "wallprof -F 99": partial(pool_cost, bench.lab, pid, STARTED_S, "-F", 99),
        "wallprof": partial(pool_cost, bench.lab, pid, PAID_BACK_S),
    }
    costs = alternate(contenders, bench.long_rounds)
    title = "1,000 threads that wake every 10 to 100 ms"
    show(f"Own CPU after start-up: {title}", "%", costs, lambda cost: cost.cpu_percent)
    show(f"Samples: {title}", "/s", costs, lambda cost: cost.samples_per_s)
    show(
        f"Own CPU per sample: {title}", "us", costs, lambda cost: 1e4 * cost.cpu_percent / cost.samples_per_s
    )
    show(f"Rate reached: {title}", "Hz", costs, lambda cost: cost.rate_hz)


BENCHMARKS = [floor, pool]
