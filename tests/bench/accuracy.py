"""How far each sampler's shares are from those of a workload that times its own phases."""

import json
from functools import partial

from table import CannotRun, alternate, show

RATE_HZ = 1000
SECONDS = 4000 / RATE_HZ
SHORT_WAITS = {"waits of 100 us": [100], "those in step": [100, 1_000_000 // RATE_HZ]}


def worst_error(lab, sampler_type, *timing):
    gated = ["sh", "-c", 'read _; exec "$@"', "sh"]
    workload = lab.start(*gated, lab.build("phases.c"), SECONDS, *timing)
    sampler = sampler_type(lab, [workload.pid], RATE_HZ)
    sampler.start()
    truth = json.loads(workload.communicate(b"\n")[0])
    sampler.stop_after_target()
    stacks = list(sampler.stacks())
    found = {phase: sum(weight for text, weight in stacks if phase in text) for phase in truth}
    if not any(found.values()):
        raise CannotRun("none of its stacks reaches a phase")
    errors = (found[phase] / sum(found.values()) - truth[phase] / sum(truth.values()) for phase in truth)
    return [100 * max(map(abs, errors))]


def accuracy(bench):
    # offcputime names its stacks as it ends, when this target has gone.
    contenders = {
        name: partial(worst_error, bench.lab, sampler, 2000)
        for name, sampler in bench.samplers.items()
        if name != "offcputime"
    }
    for name, timing in SHORT_WAITS.items():
        contenders[f"wallprof, {name}"] = partial(worst_error, bench.lab, bench.samplers["wallprof"], *timing)
    title = f"The worst error in a phase's share, with waits of 2 ms, over {SECONDS:.0f} s at {RATE_HZ} Hz"
    show(title, "pts", alternate(contenders, bench.long_rounds))


BENCHMARKS = [accuracy]
