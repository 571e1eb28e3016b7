"""What each tool itself costs: CPU, memory, file size and time to an answer."""

import json
from functools import cache, partial

from peers import GDB, OUTPUT, compare, run_chosen, sampling, timed

DURATION_S = 15


def start_crowd(lab, sleepers):
    return lab.start(lab.build("lifecycles.c"), "crowd", sleepers, ready=True)


def compare_own_cost(lab, title, pid):
    @cache
    def figures(tool):
        with sampling(lab, tool, pid, warm_up_s=DURATION_S) as process:
            pass
        if tool == "wallprof":
            print(f"\nWith {title}, wallprof reached {lab.report(OUTPUT)['quality']['rate_hz']:.0f} Hz")
        cpu_s, memory = process.cost
        size = (lab.directory / OUTPUT).stat().st_size
        return {"%": 100 * cpu_s / DURATION_S, "MiB": memory, "kB": size / 1000}

    for what, unit in (("Own CPU", "%"), ("Own memory", "MiB"), ("File size", "kB")):
        contenders = {tool: lambda tool=tool, unit=unit: figures(tool)[unit] for tool in ("wallprof", "perf")}
        compare(f"{what}: {title}", unit, contenders, 1)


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
