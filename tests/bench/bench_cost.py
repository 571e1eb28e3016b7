"""What each tool itself costs: CPU, memory, file size and time to an answer."""

import json
from functools import partial

from peers import GDB, OUTPUT, compare, run_chosen, sampling, timed

DURATION_S = 15


def start_crowd(lab, sleepers):
    return lab.start(lab.build("lifecycles.c"), "crowd", sleepers, ready=True)


def compare_own_cost(lab, title, pid, duration_s=DURATION_S):
    runs = {}
    for tool in ("perf", "wallprof"):
        with sampling(lab, tool, pid, warm_up_s=duration_s) as process:
            runs[tool] = process
        process.size = (lab.directory / OUTPUT).stat().st_size

    def table(what, unit, figure):
        compare(f"{what}: {title}", unit, {tool: partial(figure, runs[tool]) for tool in reversed(runs)}, 1)

    table("Own CPU", "%", lambda run: 100 * run.cost[0] / duration_s)
    table("Own memory", "MiB", lambda run: run.cost[1])
    table("File size", "kB", lambda run: run.size / 1000)
    print(f"  wallprof reached {lab.report(OUTPUT)['quality']['rate_hz']:.0f} Hz")


def crowd(lab):
    compare_own_cost(lab, "1,000 sleeping threads and a busy one", start_crowd(lab, 1000).pid)


def large_crowd(lab):
    compare_own_cost(lab, "10,000 sleeping threads and a busy one", start_crowd(lab, 10_000).pid)


def processes(lab):
    script = f"for i in $(seq 200); do sleep 600 & done; {lab.build('lifecycles.c')} spin"
    compare_own_cost(
        lab, "200 sleeping processes and a busy one", lab.start("sh", "-c", script, ready=True).pid
    )


def spinner(lab):
    compare_own_cost(
        lab, "one computing thread", lab.start(lab.build("lifecycles.c"), "spin", ready=True).pid
    )


def stacks(lab):
    pid = start_crowd(lab, 1000).pid
    commands = {
        "wallprof stacks": [lab.wallprof_path, "stacks", "-p", pid],
        "eu-stack": ["eu-stack", "-p", pid],
        "gdb": [*GDB, "-p", pid],
    }
    contenders = {name: lambda command=command: timed(lab, *command)[0] for name, command in commands.items()}
    compare("The stacks of 1,000 threads", "s", contenders, 5)


def accuracy(lab):
    def worst_error(rate_hz, *workload):
        command = [lab.build("phases.c"), 4000 / rate_hz, *workload]
        truth = json.loads(lab.wallprof("record", "-F", rate_hz, "--", *command).stdout)
        folded = lab.folded()
        found = {phase: sum(seconds for frames, seconds in folded if phase in frames) for phase in truth}
        return 100 * max(abs(found[phase] - truth[phase]) for phase in truth) / sum(truth.values())

    contenders = {
        "waits of 2 ms": partial(worst_error, 1000, 2000),
        "waits of 100 us": partial(worst_error, 1000, 100),
        "in step with the timer": partial(worst_error, 1000, 100, 1000),
    }
    compare("The worst error in a phase's share, at 4,000 samples", "pts", contenders, 3)


run_chosen([crowd, large_crowd, processes, spinner, stacks, accuracy])
