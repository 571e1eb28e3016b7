"""A busy Python service, under wallprof and under py-spy, which has to be on PATH."""

import os
import signal
import time
from functools import partial

from samplers import RECORDING, Sampler, Wallprof
from servers import QUIET, Gunicorn
from slowdown import compare, writes_of
from table import CannotRun, alternate, show

THREADS = 16
WARM_UP_S = 2
COST_S = 10


class WallprofInLongWindows(Wallprof):
    """Threads that pass the GIL around finish their requests in bursts."""

    window_s = Sampler.window_s

    def rate_reached(self):
        return self.lab.report(RECORDING)["quality"]["rate_hz"]


class PySpy(Sampler):
    """With --idle it keeps blocked threads, as wallprof does. It cannot be paused."""

    options = []
    server_turn_s = 6

    def words(self):
        output = ["--format", "raw", "--output", RECORDING]
        return ["py-spy", "record", "--idle", *self.options, *output, "-r", self.rate_hz, "-p", self.pids[0]]

    def is_ready(self):
        return "Sampling" in self.command.output.read_text() and self.has_signal("SigCgt", signal.SIGINT)

    def stacks(self):
        return [line.rsplit(" ", 1) for line in self.recording.read_text().splitlines()]

    def rate_reached(self):
        threads = len(os.listdir(f"/proc/{self.pids[0]}/task"))
        return sum(int(count) for _, count in self.stacks()) / threads / self.usage.wall_s


class PySpyNative(PySpy):
    options = ["--native"]


PEERS = {"py-spy": PySpy, "py-spy-native": PySpyNative}


def cost_of(sampler):
    """The share of a CPU, and the rate that it bought. Either tool may fall behind."""
    with sampler:
        time.sleep(COST_S)
    return [(100 * sampler.usage.cpu_s / sampler.usage.wall_s, sampler.rate_reached())]


def python(bench):
    server = Gunicorn(bench.lab, "flask_shop:app", workers=1, threads=THREADS)
    bench.lab.start("wrk", "-t1", f"-c{2 * THREADS}", "-d1h", f"http://{server.address}/catalog", **QUIET)
    time.sleep(WARM_UP_S)
    peers = {name: sampler for name, sampler in PEERS.items() if name in bench.peers}
    bench = bench._replace(samplers={"wallprof": WallprofInLongWindows, **peers})
    title = f"Flask on {THREADS} threads of gunicorn, under wrk"
    compare(bench, title, partial(writes_of, *server.workers()), server.workers())
    contenders = {
        name: partial(cost_of, sampler(bench.lab, server.workers()))
        for name, sampler in bench.samplers.items()
    }
    costs = alternate(contenders, bench.long_rounds)
    show(f"Own CPU: {title}", "%", costs, lambda cost: cost[0])
    costs = {name: done for name, done in costs.items() if not isinstance(done, CannotRun)}
    show(f"Rate reached: {title}", "Hz", costs, lambda cost: cost[1])
    show(f"Own CPU for one sample of every thread: {title}", "ms", costs, lambda cost: 10 * cost[0] / cost[1])


BENCHMARKS = [python]
