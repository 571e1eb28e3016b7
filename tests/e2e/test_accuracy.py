"""wallprof's figures against what the workloads measure for themselves."""

import contextlib
import json
import os
import re
import statistics
from pathlib import Path

import pytest
from harness import needs_root, require, seconds_under
from servers import Redis

pytestmark = pytest.mark.alone

TOLERANCE = 0.025
# Waits of 100 us have a known bias of 2 to 3 points, which docs/performance.md states.
SHORT_WAIT_TOLERANCE = 0.045
RATE_HZ = 500
SAMPLES = 2000


def get_ahead_of_other_sessions():
    """A sampler that is starved of CPU would not take the samples that the tolerance assumes."""
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text("-20")


def steal_since_boot():
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def measure_phases(lab, options, unit_us, *period_us):
    """By how much each phase's share is off, and how much of that the report puts down to a hypervisor."""
    workload = [lab.build("phases.c"), SAMPLES / RATE_HZ, unit_us, *period_us]
    record = ["record", "-F", RATE_HZ, *options, "--", *workload]
    stolen_before_s = steal_since_boot()
    truth = json.loads(lab.wallprof(*record, preexec_fn=get_ahead_of_other_sessions).stdout)
    stolen_s = steal_since_boot() - stolen_before_s
    main = next(thread for thread in lab.report()["threads"] if thread["tid"] == thread["pid"])
    # The thread's life is the phases, and the few milliseconds in which it is loaded and ends.
    assert main["wall_s"] == pytest.approx(sum(truth.values()), rel=0.02)

    folded = lab.folded()
    errors = {
        phase: seconds_under(folded, phase) / main["wall_s"] - seconds / sum(truth.values())
        for phase, seconds in truth.items()
    }
    claimed = lab.report("--thread", main["tid"])["quality"]["steal_error"]
    return errors, min(claimed, stolen_s / main["wall_s"] / 2)


def check_phases(lab, options, *workload, runs=3, tolerance=TOLERANCE):
    """Chance evens out over the runs; a bias does not. Only what the report owns up to is allowed on top."""
    errors, allowances = zip(*(measure_phases(lab, options, *workload) for _ in range(runs)))
    mean_errors = {phase: statistics.mean(run[phase] for run in errors) for phase in errors[0]}
    assert max(map(abs, mean_errors.values())) <= tolerance + statistics.mean(allowances), mean_errors


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [[], ["--stop", "always"], ["--stop", "never"], ["--no-perf"]], ids=" ".join
)
def test_phases_of_milliseconds_get_their_true_shares(lab, options):
    check_phases(lab, options, 2000, runs=6 if "--no-perf" in options else 3)


@pytest.mark.slow
def test_an_ordinary_user_gets_the_true_shares(user_lab):
    check_phases(user_lab, [], 2000, runs=6)


@pytest.mark.slow
def test_waits_of_100_microseconds_get_their_true_shares(lab):
    check_phases(lab, [], 100, tolerance=SHORT_WAIT_TOLERANCE)


@pytest.mark.slow
def test_a_program_in_step_with_the_timer_gets_its_true_shares(lab):
    check_phases(lab, [], 100, 1_000_000 // RATE_HZ, tolerance=SHORT_WAIT_TOLERANCE)


def scheduler_times(pid):
    running_ns, runnable_ns, _ = Path(f"/proc/{pid}/schedstat").read_text().split()
    return int(running_ns) / 1e9, int(runnable_ns) / 1e9


def test_three_spinners_on_one_cpu_each_run_a_third_of_the_time(lab):
    pin = ["taskset", "-c", min(os.sched_getaffinity(0))]
    pids = [lab.start(*pin, lab.build("lifecycles.c"), "spin", ready=True).pid for _ in range(3)]
    before = [scheduler_times(pid) for pid in pids]
    lab.wallprof("record", "-d", 2, "-p", ",".join(map(str, pids)))
    spent = [[now - then for now, then in zip(scheduler_times(pid), old)] for pid, old in zip(pids, before)]

    threads = {thread["pid"]: thread for thread in lab.report()["threads"]}
    all_running = sum(thread["running_s"] for thread in threads.values())
    for pid, (running, runnable) in zip(pids, spent):
        thread = threads[pid]
        # Other work on the machine takes from all three alike.
        assert thread["running_s"] / all_running == pytest.approx(1 / 3, abs=0.05)
        assert thread["running_s"] / thread["wall_s"] == pytest.approx(
            running / (running + runnable), abs=0.05
        )
        assert thread["runnable_s"] / thread["wall_s"] > 0.62
        assert thread["blocked_s"] == 0


@needs_root
def test_perf_splits_user_from_kernel_time_and_adds_kernel_frames(lab):
    summary = lab.wallprof(
        "-d", 1, "--", "timeout", 1.1, "dd", "if=/dev/zero", "of=/dev/null", "bs=4M", status=124
    )
    running = lab.folded("--state", "running", "--thread", "dd")
    total = seconds_under(running)
    assert seconds_under(running, "read", "vfs_read_[k]") > 0.8 * total
    assert "kernel" in summary.stdout

    spinner = lab.start(lab.build("lifecycles.c"), "spin", ready=True)
    lab.wallprof("record", "-F", 499, "-d", 1, "-p", spinner.pid)
    running = lab.folded("--state", "running")
    in_kernel = sum(seconds for frames, seconds in running if frames[-1].endswith("_[k]"))
    assert in_kernel < 0.1 * seconds_under(running, "spin_for_ever")


@needs_root
@pytest.mark.unsanitized
def test_threads_that_switch_all_the_time_are_sampled_through_a_cpu_that_they_share(lab):
    require("strace")
    if len(cpus := sorted(os.sched_getaffinity(0))) < 2:
        pytest.skip("needs two CPUs")
    target = lab.start("taskset", "-c", cpus[0], lab.build("throughput.c"), "bounce", ready=True)
    lab.start("taskset", "-c", cpus[0], lab.build("lifecycles.c"), "spin", ready=True)
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=perf_event_open", "-o", "opened"]
    lab.run("taskset", "-c", cpus[1], *trace, lab.wallprof_path, "record", "-d", 2, "-p", target.pid)

    # One for the CPU serves every sample, and none is needed for the CPU that wallprof is on.
    opened = re.findall(r"SW_CPU_CLOCK.*}, (-?\d+), (\d+),", (lab.directory / "opened").read_text())
    assert opened == [("-1", str(cpus[0]))]
    running = lab.folded("--state", "running")
    own = seconds_under(running, "serve") + seconds_under(running, "return_serve")
    assert own > 0.9 * seconds_under(running)


@needs_root
@pytest.mark.slow
def test_redis_syncing_every_write_is_explained_on_the_first_screen(lab):
    redis = Redis(lab, "--appendonly", "yes", "--appendfsync", "always")
    redis.start_load()
    screen = "\n".join(lab.wallprof("-p", redis.pid, "-d", 3).stdout.splitlines()[:24])
    assert "fdatasync" in screen and "flushAppendOnlyFile" in screen and "in the kernel" in screen

    report = lab.report()
    sync = next(wait for wait in report["waits"] if wait["syscall"] == "fdatasync")
    assert sync["wchan"] and "flushAppendOnlyFile" in [frame["function"] for frame in sync["stack"]]
    assert report["quality"]["complete_stacks"] >= 0.99
    assert report["quality"]["stops"] == 0


@needs_root
def test_kallsyms_of_zeros_gives_one_note_and_no_invented_name(lab):
    require("unshare")
    hidden = re.sub(r"(?m)^[0-9a-f]+", "0" * 16, Path("/proc/kallsyms").read_text())
    (lab.directory / "kallsyms").write_text(hidden)
    # Only a thread that is on a CPU at the tick needs kallsyms, so wallprof gets another.
    if len(cpus := sorted(os.sched_getaffinity(0))) < 2:
        pytest.skip("needs two CPUs")
    reader = lab.start("taskset", "-c", cpus[0], "dd", "if=/dev/zero", "of=/dev/null", "bs=4M")
    record = f"taskset -c {cpus[1]} {lab.wallprof_path} record -F 499 -d 0.5 -p {reader.pid}"
    script = f"mount --bind kallsyms /proc/kallsyms && exec {record}"
    lab.run("unshare", "--mount", "sh", "-c", script)

    assert len([note for note in lab.report()["quality"]["notes"] if "kptr_restrict" in note]) == 1
    # The kernel names the stacks of threads that are off their CPU by itself.
    kernel_stacks = [[name for name in frames if name.endswith("_[k]")] for frames, _ in lab.folded()]
    assert ["[kernel]_[k]"] in kernel_stacks
    assert all(
        len(stack) <= 1 or "SYSCALL" in stack[0] or stack[0].startswith(("asm_", "el0"))
        for stack in kernel_stacks
    )


def test_an_ordinary_user_sees_which_call_keeps_a_thread_in_the_kernel(user_lab):
    reader = user_lab.start("dd", "if=/dev/zero", "of=/dev/null", "bs=256K")
    user_lab.wallprof("record", "-F", 499, "-d", 1.5, "-p", reader.pid)
    running = user_lab.folded("--state", "running")
    assert seconds_under(running, "read") > 0.6 * seconds_under(running)
    assert user_lab.report()["quality"]["stops"] == 0
