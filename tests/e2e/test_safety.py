"""The target cannot tell that it is profiled, whatever happens to wallprof."""

import json
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest
from harness import (
    DEADLINE_S,
    read_line,
    require,
    seconds_under,
    thread_states,
    wait_until,
    wait_until_asleep,
)
from servers import POSTGRES_BIN, Nginx, Postgres, Redis

pytestmark = pytest.mark.alone


def start_fragile(lab, *flags, only=()):
    return lab.start(lab.build("fragile.c", *flags), *only, ready=True)


def noticed(workload):
    """What each of the workload's calls has seen, where that is anything."""
    workload.stdin.close()
    calls = json.loads(read_line(workload))
    assert sum(call["rounds"] for call in calls) > 10 * len(calls)
    return {
        kind: {call["call"]: call[kind] for call in calls if call[kind]}
        for kind in ("interrupted", "cut_short", "woken")
    }


def record_samples(lab, pid, wanted, *options):
    """Records until that many looks have been taken at threads. Returns the quality of each recording."""
    qualities = []
    while wanted > 0:
        lab.wallprof("record", "-F", 999, "-d", 2, *options, "-p", pid)
        report = lab.report()
        wanted -= report["quality"]["rate_hz"] * report["duration_s"] * len(report["threads"])
        qualities.append(report["quality"])
    return qualities


def total(qualities, field):
    return sum(quality[field] for quality in qualities)


@pytest.mark.slow
@pytest.mark.parametrize("build, samples", [("-O0", 100_000), ("-O2", 20_000)])
def test_by_default_no_call_sees_a_difference(lab, build, samples):
    workload = start_fragile(lab, build)
    qualities = record_samples(lab, workload.pid, samples)
    assert noticed(workload) == {"interrupted": {}, "cut_short": {}, "woken": {}}
    assert total(qualities, "disturbed_calls") == 0
    assert all(quality["stops"] <= 20 for quality in qualities)


@pytest.mark.slow
@pytest.mark.parametrize("options", [["--no-perf"], ["--stop", "always"]], ids=" ".join)
def test_stops_cause_no_eintr_and_what_they_cut_short_is_counted(lab, options):
    workload = start_fragile(lab)
    qualities = []

    def enough_stops():
        qualities.extend(record_samples(lab, workload.pid, 1, *options))
        return total(qualities, "stops") > 200

    wait_until(enough_stops, "200 stops have been made")
    seen = noticed(workload)
    assert seen["interrupted"] == {}
    # Nothing outside the process shows a low-water mark; docs/safety.md names this risk.
    seen["cut_short"].pop("SO_RCVLOWAT", None)
    assert all(count <= len(qualities) for count in seen["cut_short"].values())
    assert total(qualities, "disturbed_calls") >= sum(seen["cut_short"].values())


def test_a_thread_in_large_writes_is_not_stopped_and_the_report_says_so(lab):
    workload = start_fragile(lab, only=["bulk write"])
    wait_until(
        lambda: int(re.search(r"syscw: (\d+)", Path(f"/proc/{workload.pid}/io").read_text())[1]) > 9,
        "it writes",
    )
    [quality] = record_samples(lab, workload.pid, 1, "--no-perf")
    assert noticed(workload)["cut_short"] == {}
    assert any("bulk write" in note and "transfers" in note for note in quality["notes"])


def test_stop_always_says_what_it_can_do(lab):
    sleeper = lab.start(lab.build("lifecycles.c"), "wait", ready=True)
    assert "timeout" in lab.wallprof("--stop", "always", "-d", 0.2, "-p", sleeper.pid).stdout
    assert lab.report()["quality"]["stops"] > 0
    assert "timeout" in lab.wallprof("record", "--help").stdout


def test_stop_never_makes_no_ptrace_call(lab, no_leak_check):
    workload = start_fragile(lab, "-O0", only=["l"])
    deadly_ptrace = [lab.build("forbid.c"), "ptrace", "kill", lab.wallprof_path, "record", "-d", 0.3]
    lab.run(*deadly_ptrace, "--stop", "never", "--no-perf", "-p", workload.pid)
    lab.run(*deadly_ptrace, "--stop", "never", "-p", workload.pid)
    lab.run(*deadly_ptrace, "--stop", "always", "-p", workload.pid, status=-signal.SIGSYS)


def tracers_of(pid):
    statuses = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return {int(re.search(r"TracerPid:\s+(\d+)", status)[1]) for status in statuses} - {0}


def assert_left_alone(pid):
    assert tracers_of(pid) == set()
    wait_until(
        lambda: not {"t", "T"} & set(thread_states(pid).values()), "no thread is stopped", deadline_s=5
    )


def assert_no_signal_was_lost(workload):
    workload.stdin.close()
    sent, taken, garbled = map(int, read_line(workload).split())
    assert sent > 100 and (taken, garbled) == (sent, 0)


def stop_always(lab, workload):
    return lab.start_recording("--stop", "always", "-F", 999, "-p", workload.pid)


@pytest.mark.slow
def test_200_kills_leave_no_thread_stopped_and_lose_no_signal(lab):
    workload = lab.start(lab.build("signalled.c"), ready=True)
    moments = random.Random(3)
    for _ in range(200):
        recorder = stop_always(lab, workload)
        time.sleep(moments.uniform(0, 0.02))
        recorder.kill()
        assert recorder.wait() == -signal.SIGKILL
        assert_left_alone(workload.pid)
    assert_no_signal_was_lost(workload)


@pytest.mark.parametrize(
    "ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda ending: ending.name
)
def test_a_signal_ends_the_recording_whole(lab, ending):
    workload = lab.start(lab.build("signalled.c"), ready=True)
    recorder = stop_always(lab, workload)
    wait_until(lambda: tracers_of(workload.pid), "a stop is seen")
    recorder.send_signal(ending)
    assert recorder.wait(DEADLINE_S) == 0
    assert not any("is cut" in note for note in lab.report()["quality"]["notes"])
    assert_left_alone(workload.pid)
    assert_no_signal_was_lost(workload)


def test_the_target_runs_on_while_wallprof_is_suspended(lab):
    workload = lab.start(lab.build("signalled.c"), ready=True)
    # The kernel ignores Ctrl-Z in a group whose parent is outside the session.
    in_our_session = {"start_new_session": False, "preexec_fn": os.setpgrp}
    recorder = lab.start_recording("--stop", "always", "-F", 999, "-p", workload.pid, **in_our_session)
    for _ in range(20):
        wait_until(lambda: tracers_of(workload.pid), "a stop is seen")
        recorder.send_signal(signal.SIGTSTP)
        wait_until(lambda: set(thread_states(recorder.pid).values()) == {"T"}, "wallprof is suspended")
        assert_left_alone(workload.pid)
        recorder.send_signal(signal.SIGCONT)
    lab.finish_recording(recorder)
    assert_no_signal_was_lost(workload)


@pytest.mark.parametrize("when", ["before the attach", "midway"])
def test_a_target_that_its_user_stopped_stays_stopped_and_is_shown_so(lab, when):
    workload = lab.start(lab.build("signalled.c"), ready=True)
    recorder = stop_always(lab, workload) if when == "midway" else None
    workload.send_signal(signal.SIGSTOP)
    wait_until(lambda: set(thread_states(workload.pid).values()) == {"T"}, "it is stopped")
    lab.finish_recording(recorder or stop_always(lab, workload))
    assert set(thread_states(workload.pid).values()) == {"T"}
    lab.wallprof("record", "--stop", "always", "-d", 0.1, "-p", workload.pid)
    assert {wait["kind"] for wait in lab.report()["waits"]} == {"stopped"}
    assert set(thread_states(workload.pid).values()) == {"T"}


def test_a_thread_in_state_d_holds_nobody_up(lab):
    workload = lab.start(lab.build("lifecycles.c"), "state-d", ready=True)
    wait_until(lambda: thread_states(workload.pid)[workload.pid] == "D", "it is in state D")
    lab.wallprof("record", "--stop", "always", "-d", 0.5, "-p", workload.pid)
    folded = lab.folded("--pid", workload.pid)
    duration_s = lab.report()["duration_s"]
    assert seconds_under(folded, "work_and_nap") > 0.9 * duration_s
    assert seconds_under(folded, "wait_uninterruptibly") > 0.9 * duration_s


@pytest.mark.parametrize("options", [["--no-perf"], []], ids=" ".join)
def test_execs_during_stops_hang_nobody(lab, options):
    workload = [lab.build("lifecycles.c"), "exec-again", 200]
    lab.wallprof("record", "-F", 2000, "--stop", "always", *options, "--", *workload, timeout=60)
    assert lab.report()["quality"]["stops"] > 0


def test_a_target_under_a_debugger_is_still_profiled(lab):
    require("strace")
    workload = lab.start(lab.build("lifecycles.c"), "spin", ready=True)
    lab.start("strace", "-qq", "-o", "/dev/null", "-p", workload.pid)
    wait_until(lambda: tracers_of(workload.pid), "strace attaches")
    summary = lab.wallprof("--stop", "always", "-d", 0.5, "-p", workload.pid).stdout
    assert "traced" in summary
    assert seconds_under(lab.folded(), "spin_for_ever") > 0.9 * lab.report()["duration_s"]


def test_reading_a_sleeper_does_not_wake_it(lab):
    sleeper = lab.start(lab.build("lifecycles.c", "-O0"), "names", "a", "b", ready=True)
    wait_until_asleep(sleeper.pid)

    def runs():
        return [path.read_text().split()[2] for path in Path(f"/proc/{sleeper.pid}/task").glob("*/schedstat")]

    before = runs()
    lab.wallprof("record", "-F", 999, "-d", 0.3, "-p", sleeper.pid)
    assert runs() == before
    assert lab.report()["quality"]["complete_stacks"] == 1


@pytest.fixture(params=[[], ["--no-perf"]], ids=["default", "--no-perf"])
def profiled(request, lab):
    """Runs a load tool while a server is profiled, and returns the tool's output."""

    def run(server, *load):
        recorder = lab.start_recording("-F", 499, *request.param, "-p", server.pid)
        result = lab.run(*load)
        lab.finish_recording(recorder)
        assert sum(thread["running_s"] for thread in lab.report()["threads"]) > 0.02
        return result.stdout + result.stderr

    return run


@pytest.mark.slow
def test_redis_serves_without_errors(lab, profiled):
    redis = Redis(lab)
    output = profiled(redis, "redis-benchmark", "-s", redis.socket, "-q", "-t", "incr", "-n", 50_000)
    assert "error" not in output.lower()
    assert redis.cli("get", "counter:__rand_int__") == "50000"


@pytest.mark.slow
def test_nginx_serves_without_errors(lab, profiled):
    nginx = Nginx(lab, workers=2)
    output = profiled(nginx, "wrk", "-t1", "-c8", "-d1s", nginx.url)
    assert "Requests/sec" in output and "errors" not in output and "Non-2xx" not in output


@pytest.mark.slow
def test_postgresql_serves_without_errors(lab, profiled):
    postgres = Postgres(lab)
    pgbench = [POSTGRES_BIN / "pgbench", *postgres.address]
    lab.run(*pgbench, "--initialize", "--quiet", "postgres")
    output = profiled(postgres, *pgbench, "-c", 4, "-t", 250, "postgres")
    assert "processed: 1000/1000" in output and "failed transactions: 0" in output


def test_a_stack_that_needs_a_stop_gets_one_per_call_site(lab):
    lab.wallprof("record", "--no-children", "--", lab.build("awkward_stops.c"), "often")
    assert lab.report()["quality"]["stops"] <= 2
    folded = lab.folded("--state", "blocked")
    assert seconds_under(folded, "main", "wait_in_huge_frame") > 0.8 * seconds_under(folded, "poll")


@pytest.mark.parametrize("rate_hz", [1, 99])
def test_that_stop_is_made_at_any_rate(lab, rate_hz):
    sleeper = lab.start(lab.build("awkward_stops.c"), "once", ready=True)
    wait_until_asleep(sleeper.pid)
    lab.wallprof("record", "-F", rate_hz, "-d", 0.3, "-p", sleeper.pid)
    report = lab.report()
    assert report["quality"]["stops"] == 1 and report["quality"]["complete_stacks"] > 0.99
    assert {wait["syscall"] for wait in report["waits"] if wait["seconds"] > 0.01} <= {"poll", "ppoll"}


@pytest.mark.parametrize("options", [[], ["--no-perf"], ["--stop", "always"]], ids=" ".join)
def test_a_seccomp_filter_never_meets_restart_syscall(lab, options):
    lab.wallprof("record", "-F", 2000, *options, "--", lab.build("awkward_stops.c"), "filtered")


def test_a_wait_on_a_ring_after_a_submission_does_not_return_early(lab):
    workload = [lab.build("awkward_stops.c"), "io_uring"]
    if lab.run(*workload, status=None).returncode == 77:
        pytest.skip("io_uring is not available")
    lab.wallprof("record", "--stop", "always", "--", *workload)


def without_perf(lab):
    return [lab.build("forbid.c"), "perf", "refuse", lab.wallprof_path]


def test_without_perf_dd_still_writes_its_whole_file(lab):
    dd = ["dd", "if=/dev/urandom", "of=random", "bs=16M", "count=6"]
    lab.run(*without_perf(lab), "record", "-F", 999, "--", *dd)
    assert (lab.directory / "random").stat().st_size == 6 << 24
    assert any("transfer" in note for note in lab.report()["quality"]["notes"])


@pytest.mark.parametrize(
    "source, kib, compute_ms, rounds",
    [
        ("getrandom", 16384, 0, 10),
        ("getrandom", 16384, 10, 10),
        ("/dev/zero", 4096, 5, 100),
        ("/dev/urandom", 64, 2, 200),
    ],
)
def test_without_perf_no_large_read_is_cut_short(lab, source, kib, compute_ms, rounds):
    workload = [lab.build("large_reads.c"), source, kib, compute_ms, rounds]
    lab.run(*without_perf(lab), "record", "-F", 999, "--", *workload)
    assert lab.report()["quality"]["disturbed_calls"] == 0


def test_without_perf_large_reads_of_a_file_cost_no_stacks(lab):
    (lab.directory / "file").write_bytes(bytes(50 << 16))
    lab.run(*without_perf(lab), "record", "--", lab.build("large_reads.c"), "file", 64, 30, 50)
    running = lab.folded("--state", "running")
    assert seconds_under(running, "compute") > 0.8 * seconds_under(running)


def test_two_wallprofs_that_stop_one_thread_name_the_real_cause(lab):
    spinner = lab.start(lab.build("lifecycles.c"), "spin", ready=True)
    record = [lab.wallprof_path, "record", "--no-perf", "-F", 2000, "-d", 1, "-p", spinner.pid, "-o"]

    def notes_of_a_collision():
        for recorder in [lab.start(*record, name) for name in ("a", "b")]:
            assert recorder.wait(DEADLINE_S) == 0
        notes = [note for name in "ab" for note in lab.report(name)["quality"]["notes"]]
        return [note for note in notes if "could not be stopped" in note]

    for note in wait_until(notes_of_a_collision, "their stops collide"):
        assert "another profiler" in note or "already traced" in note
    assert all(seconds_under(lab.folded(name), "spin_for_ever") > 0 for name in "ab")
