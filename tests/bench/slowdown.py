"""How much each sampler slows its target.

The load runs without a break while the sampler is switched off and on. Each short window with it is compared
with the window just after, so that the machine's drift cancels out, and the median of many pairs is taken.
"""

import os
import re
import time
from functools import partial
from pathlib import Path

from go_programs import GoService
from harness import WORKLOADS, read_line
from samplers import LIGHTER_SAMPLERS
from servers import QUIET, Nginx, Postgres, Redis
from table import CannotRun, alternate, median_interval, show

# A sampler gets windows until its interval leaves out one of these.
GOAL_PERCENT = 2
MISS_PERCENT = 5

JIT_WARM_UP_S = 10
SETTLE_S = 0.02  # between a switch and its window
PAUSES_WINDOW_S = 1
# The kernel leaves perf's hooks in the scheduler for a second after the last event is closed.
PERF_HOOKS_LINGER_S = 1.1

# pgbench's --select-only, with a count that another session can read at any moment.
COUNTED_SELECT = r"""
\set aid random(1, 100000)
select abalance, nextval('served') from pgbench_accounts where aid = :aid;
"""


def rate_of(count, window_s):
    time.sleep(SETTLE_S)
    first, began = count(), time.monotonic()
    time.sleep(window_s)
    return (count() - first) / (time.monotonic() - began)


def slowdowns(sampler, count, rest_s, is_server):
    """The percentage lost in each pair of windows of one turn. `count` gives the work done so far."""
    losses = []
    with sampler:
        time.sleep(sampler.starting_s)
        end = time.monotonic() + max(sampler.turn_s, sampler.server_turn_s if is_server else 0)
        while True:
            sampled = rate_of(count, sampler.window_s)
            sampler.switch(on=False)
            time.sleep(max(rest_s, sampler.pausing_s))
            alone = rate_of(count, sampler.window_s)
            if alone == 0:
                raise CannotRun("the load has stalled")
            losses.append(100 * (1 - sampled / alone))
            if time.monotonic() >= end:
                return losses
            sampler.switch(on=True)
            time.sleep(sampler.resuming_s)


def tells_goal_from_miss(losses: list[float]) -> bool:
    interval = median_interval(losses)
    return bool(interval) and (interval[0] > GOAL_PERCENT or interval[1] < MISS_PERCENT)


def compare(bench, title, count, pids, rest_s=0, is_server=True):
    contenders = {
        name: partial(slowdowns, sampler(bench.lab, pids), count, rest_s, is_server)
        for name, sampler in bench.samplers.items()
    }
    show(f"Slowdown of {title}", "%", alternate(contenders, bench.rounds, tells_goal_from_miss))


def with_lighter_samplers(bench):
    lighter = {name: sampler for name, sampler in LIGHTER_SAMPLERS.items() if name in bench.peers}
    return bench._replace(samplers={**bench.samplers, **lighter})


def ask(process, question):
    os.write(process.stdin.fileno(), question)
    return float(read_line(process))


def writes_of(pid):
    """Redis and nginx send each reply with one write."""
    return int(re.search(r"syscw: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


def computing(bench):
    workload = bench.lab.start(bench.lab.build("throughput.c"), "compute", ready=True)
    compare(bench, "a computing thread", partial(ask, workload, b"r"), [workload.pid], is_server=False)


def bouncing(bench):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    workload = bench.lab.start(*pinned, bench.lab.build("throughput.c"), "bounce", ready=True)
    compare(
        bench,
        "two threads bouncing a byte on one CPU",
        partial(ask, workload, b"r"),
        [workload.pid],
        PERF_HOOKS_LINGER_S,
        is_server=False,
    )


def signalling(bench):
    """Every wait is one whose waker is looked for."""
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    workload = bench.lab.start(*pinned, bench.lab.build("throughput.c"), "signal", ready=True)
    title = "two threads waking each other through semaphores on one CPU"
    compare(bench, title, partial(ask, workload, b"r"), [workload.pid], is_server=False)


def bystander(bench):
    """While the target's wakers are looked for, every wake-up on the machine passes the tracepoint."""
    target = bench.lab.start(bench.lab.build("handoffs.c"), "turns", ready=True)
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    workload = bench.lab.start(*pinned, bench.lab.build("throughput.c"), "bounce", ready=True)
    title = "two threads bouncing a byte, beside a target that waits on a condition"
    compare(bench, title, partial(ask, workload, b"r"), [target.pid], is_server=False)


def redis(bench):
    server = Redis(bench.lab)
    load = ["redis-benchmark", "-s", server.socket, "-t", "set", "-n", 2_000_000_000]
    bench.lab.start(*load, **QUIET)
    compare(bench, "Redis under redis-benchmark", partial(writes_of, server.pid), [server.pid])


def nginx(bench):
    server = Nginx(bench.lab)
    server.start_load()
    compare(bench, "nginx under wrk", partial(writes_of, *server.workers()), server.workers())


def postgresql(bench):
    server = Postgres(bench.lab)
    server.query("create unlogged sequence served")
    (bench.lab.directory / "select.sql").write_text(COUNTED_SELECT)
    server.start_load("--file", "select.sql")
    backends = server.query("select pid from pg_stat_activity where application_name = 'pgbench'").split()
    count = partial(ask, bench.lab.start(*server.psql()), b"select last_value from served;\n")
    compare(bench, "PostgreSQL under pgbench", count, [*backends, server.pid])


def node(bench):
    server = bench.lab.start("node", WORKLOADS / "node_service.js")
    bench.lab.start("wrk", "-t1", "-c8", "-d1h", f"http://127.0.0.1:{read_line(server)}/", **QUIET)
    compare(with_lighter_samplers(bench), "Node under wrk", partial(ask, server, b"\n"), [server.pid])


def go(bench):
    """With 100,000 goroutines, reading them takes all that it may."""
    service = GoService(bench.lab, upstream=0, sleepers=100_000)
    bench.lab.start("wrk", "-t1", "-c8", "-d1h", f"http://127.0.0.1:{service.port}/delegate", **QUIET)
    client = service.connect()
    title = "Go's net/http under wrk, beside 100,000 sleeping goroutines"
    compare(with_lighter_samplers(bench), title, lambda: int(service.get("/served", client)), [service.pid])


def java(bench):
    bench.lab.run("javac", "-d", ".", WORKLOADS / "Counter.java")
    server = bench.lab.start("java", "Counter")
    bench.lab.start("wrk", "-t1", "-c8", "-d1h", f"http://127.0.0.1:{read_line(server)}/", **QUIET)
    time.sleep(JIT_WARM_UP_S)
    compare(with_lighter_samplers(bench), "Java under wrk", partial(ask, server, b"\n"), [server.pid])


def stop(bench):
    workload = bench.lab.start(bench.lab.build("throughput.c"), "compute", ready=True)

    def pause_us(sampler):
        with sampler(bench.lab, [workload.pid]):
            time.sleep(sampler.starting_s)
            ask(workload, b"p")
            time.sleep(PAUSES_WINDOW_S)
            return [ask(workload, b"p")]

    # offcputime takes no samples of a thread that computes, and gdb too few for this method.
    names = [name for name in bench.samplers if name not in ("perf-switches", "offcputime", "gdb")]
    contenders = {name: partial(pause_us, bench.samplers[name]) for name in names}
    title = "One sample as a computing thread feels it: the median of the 50 longest pauses in a second"
    show(title, "us", alternate(contenders, bench.rounds))


BENCHMARKS = [computing, bouncing, signalling, bystander, redis, nginx, postgresql, node, java, go, stop]
