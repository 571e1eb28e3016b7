"""How much each tool slows its target. Every window with a tool lies between two without."""

import os
import re
import time
from functools import partial

from peers import SAMPLERS, compare, run_chosen, sampling

from harness import read_line
from servers import POSTGRES_BIN, Nginx, Postgres, Redis

ROUNDS = 3
WINDOW_S = 1


def compare_slowdown(lab, title, rate, pids, tools):
    def slowdown(tool):
        before = rate()
        with sampling(lab, tool, *pids):
            during = rate()
        return 100 * (1 - 2 * during / (before + rate()))

    def noise():
        before, during, after = rate(), rate(), rate()
        return 100 * (1 - 2 * during / (before + after))

    contenders = {tool: partial(slowdown, tool) for tool in tools}
    compare(f"Slowdown of {title}", "%", {**contenders, "no tool (the noise)": noise}, ROUNDS)


def window(workload):
    """Rounds per second and the typical long pause, over the next window."""
    for pause_s in (0, WINDOW_S):
        time.sleep(pause_s)
        os.write(workload.stdin.fileno(), b"x")
        figures = read_line(workload).split()
    return [float(figure) for figure in figures]


def computing(lab):
    workload = lab.start(lab.build("throughput.c"), "compute", ready=True)
    tools = ["wallprof", "wallprof --no-perf", "perf", "eu-stack loop"]
    compare_slowdown(lab, "a computing thread", lambda: window(workload)[0], [workload.pid], tools)


def stop(lab):
    workload = lab.start(lab.build("throughput.c"), "compute", ready=True)

    def pause_us(tool):
        with sampling(lab, tool, workload.pid):
            return window(workload)[1]

    contenders = {
        tool: partial(pause_us, tool) for tool in ["wallprof --no-perf", "wallprof", "eu-stack loop"]
    }
    compare(
        "One sample as the target feels it: the median of its 50 longest pauses", "us", contenders, ROUNDS
    )


def bouncing(lab):
    workload = lab.start(
        "taskset", "-c", min(os.sched_getaffinity(0)), lab.build("throughput.c"), "bounce", ready=True
    )
    title = "two threads bouncing a byte on one CPU"
    compare_slowdown(lab, title, lambda: window(workload)[0], [workload.pid], SAMPLERS)


def compare_server(lab, title, rate, *pids):
    tools = ["wallprof", "perf", "perf with switches"]
    compare_slowdown(lab, f"{title} under load", rate, pids, tools)


def rate_of(lab, pattern, *load):
    return float(re.findall(pattern, lab.run(*load).stdout)[-1])


def redis(lab):
    server = Redis(lab)
    load = ["redis-benchmark", "-s", server.socket, "-q", "-t", "set", "-n", 150_000]
    compare_server(lab, "Redis", partial(rate_of, lab, r"([\d.]+) requests per second", *load), server.pid)


def nginx(lab):
    server = Nginx(lab)
    load = ["wrk", "-t1", "-c8", f"-d{WINDOW_S}s", server.url]
    compare_server(lab, "nginx", partial(rate_of, lab, r"Requests/sec:\s+([\d.]+)", *load), *server.workers())


def postgresql(lab):
    server = Postgres(lab)
    pgbench = [POSTGRES_BIN / "pgbench", *server.address]
    lab.run(*pgbench, "--initialize", "--quiet", "postgres")
    load = [*pgbench, "--select-only", "--no-vacuum", "-c", 4, "-T", WINDOW_S, "postgres"]
    compare_server(lab, "PostgreSQL", partial(rate_of, lab, r"tps = ([\d.]+)", *load), server.pid)


run_chosen([computing, stop, bouncing, redis, nginx, postgresql])
