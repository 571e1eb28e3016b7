"""Targets under a cgroup's CPU quota. tests/vm/test_freeze.py has a kernel that can freeze them."""

import json
import re

import pytest
from harness import read_line, require, seconds_under, wait_until, wait_until_asleep

pytestmark = pytest.mark.alone

# A kernel that does not tell its release is taken to have the bug.
ON_SUSPECT_KERNEL = ["setarch", "--uname-2.6"]


def test_time_lost_to_a_cpu_quota_is_named_as_such(cgroup, lab):
    spinner = lab.start(lab.build("lifecycles.c"), "spin", ready=True)
    assert "throttled" not in lab.wallprof("-p", spinner.pid, "-d", 0.3).stdout
    cgroup.limit()
    cgroup.add(spinner.pid)
    assert "throttled" in lab.wallprof("-p", spinner.pid, "-d", 1.5).stdout
    [thread] = lab.report()["threads"]
    assert thread["runnable_s"] > 0.7 * thread["wall_s"]
    assert seconds_under(lab.folded(), "spin_for_ever") > 0.9 * thread["wall_s"]


@pytest.mark.parametrize("later", ["set", "moved"])
def test_so_is_a_quota_that_comes_after_the_attach(cgroup, lab, later):
    spinner = lab.start(lab.build("lifecycles.c"), "spin", ready=True)
    steps = [lambda: cgroup.add(spinner.pid), cgroup.limit][:: 1 if later == "set" else -1]
    steps[0]()
    recorder = lab.start_recording("-d", 2.5, "-p", spinner.pid)
    steps[1]()
    assert recorder.wait() == 0
    [thread] = lab.report()["threads"]
    assert thread["throttled_s"] > 0.6 * thread["runnable_s"] > 0
    assert "others used their CPUs" not in lab.wallprof("report").stdout


def syscall_files_read(lab, *arguments):
    """The TIDs whose /proc/PID/syscall a wallprof on a suspect kernel opens."""
    require("strace")
    trace = ["strace", "-f", "-qq", "-e", "trace=openat", "-o", "trace"]
    lab.run(*trace, *ON_SUSPECT_KERNEL, lab.wallprof_path, *arguments)
    return set(map(int, re.findall(r'(\d+)/syscall"', (lab.directory / "trace").read_text())))


def test_on_a_suspect_kernel_the_file_is_read_only_without_a_quota_or_on_request(cgroup, lab, no_leak_check):
    holder = lab.start_sleeper()
    waiter = lab.start("cat", stdin=holder.stdout)
    wait_until_asleep(waiter.pid)
    cgroup.limit()
    cgroup.add(holder.pid)
    for command in (["stacks"], ["record", "-d", 0.3], ["top", "-d", 0.3]):
        assert syscall_files_read(lab, *command, "-p", waiter.pid) == {waiter.pid}
        assert syscall_files_read(lab, *command, "--stop", "always", "-p", holder.pid) == set()
    assert syscall_files_read(lab, "record", "-d", 0.3, "--cgroup", cgroup.path) == set()
    assert [thread["pid"] for thread in lab.report()["threads"]] == [holder.pid]
    assert syscall_files_read(lab, "doctor", "-p", holder.pid) == set()
    assert syscall_files_read(lab, "stacks", "--risk-freeze", "-p", holder.pid) == {holder.pid}

    cgroup.limit(None)
    assert syscall_files_read(lab, "stacks", "-p", waiter.pid) == {waiter.pid, holder.pid}


@pytest.mark.parametrize("options", [[], ["--no-perf"]], ids=" ".join)
def test_there_a_deadlock_is_still_found(cgroup, lab, options):
    program = lab.start(lab.build("lock_cycle.c"), "mutexes")
    tids = {int(read_line(program)) for _ in range(2)}
    wait_until_asleep(program.pid)
    cgroup.limit()
    cgroup.add(program.pid)
    stacks = [*ON_SUSPECT_KERNEL, lab.wallprof_path, "stacks", "--json", *options, "-p", program.pid]
    [deadlock] = json.loads(lab.run(*stacks).stdout)["deadlocks"]
    assert set(deadlock) == tids


@pytest.mark.parametrize("options", [["--stop", "never"], ["--no-perf"]], ids=" ".join)
def test_there_perf_alone_or_stops_alone_give_the_stacks_of_waits(cgroup, lab, options):
    pool = lab.start(lab.build("bursty_pool.c"), ready=True)
    cgroup.limit()
    cgroup.add(pool.pid)
    lab.run(*ON_SUSPECT_KERNEL, lab.wallprof_path, "record", "-d", 3, *options, "-p", pool.pid)
    naps = lab.folded("--state", "blocked")
    assert seconds_under(naps, "serve", "nap") > 0.7 * (seconds_under(naps) - lab.report()["duration_s"])
    assert any("6.12.57" in note for note in lab.report()["quality"]["notes"])


def test_there_no_call_sees_a_difference(cgroup, lab):
    workload = lab.start(lab.build("fragile.c"), ready=True)
    cgroup.limit(100)
    cgroup.add(workload.pid)
    lab.run(*ON_SUSPECT_KERNEL, lab.wallprof_path, "record", "-d", 2, "-F", 499, "-p", workload.pid)
    workload.stdin.close()
    calls = json.loads(read_line(workload))
    assert calls and not any(call["interrupted"] or call["cut_short"] or call["woken"] for call in calls)


def record_withheld(lab, cgroup, scenario):
    cgroup.limit(100)
    workload = lab.start(lab.build("hidden_calls.c"), scenario, ready=True)
    cgroup.add(workload.pid)
    record = [*ON_SUSPECT_KERNEL, lab.wallprof_path, "record", "--no-perf", "--no-children", "-F", 499]
    recorder = lab.start(*record, "-p", workload.pid)
    wait_until((lab.directory / "wallprof.data").exists, "the recording starts")
    workload.stdin.close()
    assert (workload.wait(), recorder.wait()) == (0, 0)


@pytest.mark.parametrize("scenario", ["write", "receive"])
def test_there_a_transfer_that_was_seen_waiting_is_not_cut(cgroup, lab, scenario):
    record_withheld(lab, cgroup, scenario)


def test_there_the_frames_of_an_earlier_call_are_not_taken_for_a_wait(cgroup, lab):
    record_withheld(lab, cgroup, "epoll")
    polls = [wait for wait in lab.report("--idle", "show")["waits"] if wait["kind"] == "poll"]
    assert polls and not [frame for wait in polls for frame in wait["stack"] if frame["function"] == "nap"]
