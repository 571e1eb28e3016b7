"""A busy Python service, under wallprof and under py-spy, which has to be on PATH."""

import signal
import time
from functools import partial

from cost import compare_runs
from samplers import RECORDING, Sampler
from servers import QUIET, Gunicorn
from slowdown import compare, writes_of

THREADS = 16
WARM_UP_S = 2
COST_S = 10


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


class PySpyNative(PySpy):
    options = ["--native"]


PEERS = {"py-spy": PySpy, "py-spy-native": PySpyNative}


def python(bench):
    server = Gunicorn(bench.lab, "flask_shop:app", workers=1, threads=THREADS)
    bench.lab.start("wrk", "-t1", f"-c{2 * THREADS}", "-d1h", f"http://{server.address}/catalog", **QUIET)
    time.sleep(WARM_UP_S)
    peers = {name: sampler for name, sampler in PEERS.items() if name in bench.peers}
    bench = bench._replace(samplers={"wallprof": bench.samplers["wallprof"], **peers})
    title = f"Flask on {THREADS} threads of gunicorn, under wrk"
    compare(bench, title, partial(writes_of, *server.workers()), server.workers())
    compare_runs(bench, title, server.workers(), [(name, COST_S) for name in bench.samplers])


BENCHMARKS = [python]
