"""`wallprof count` on a kernel that has kprobes, and that swaps inherited events."""

import signal

import pytest
from counts import FAMILY_CALLS, RELAY_CALLS, ROUND, callers_in, count, counts_in, result_in
from guest import wait_until
from harness import NOBODY, assert_one_line


@pytest.fixture
def known_calls(guest):
    return guest.build("known_calls.c", "-static")  # no loader reads anything


def start_count(guest, *arguments):
    counter = guest.start(guest.wallprof_path, "count", "--json", *arguments)
    wait_until(lambda: "counting" in counter.errors() or counter.poll() is not None, "it counts")
    return counter


def defined_probes(guest):
    script = "mount -t tracefs tracefs /sys/kernel/tracing && cat /sys/kernel/tracing/dynamic_events"
    return guest.run("unshare", "-m", "sh", "-c", script).stdout


def test_vfs_read_is_exact_in_the_threads_and_children_of_an_ordinary_user(guest, known_calls):
    target = guest.start(known_calls, "family", ready=True, user=NOBODY)
    wait_until(
        lambda: "pipe_read" in guest.read(f"/proc/{target.pid}/stack"), "it has begun its read of the input"
    )
    probes = ["kernel:vfs_read", "user:counted", "syscall:getppid", "tracepoint:syscalls:sys_exit_getppid"]
    counter = start_count(guest, *probes, "-p", target.pid)
    target.send("x")
    assert (target.wait(), counter.wait()) == (0, 0)
    assert counts_in(counter.output()) == dict.fromkeys(probes, FAMILY_CALLS)


def test_the_callers_of_a_kernel_function_run_on_into_the_program(guest, known_calls):
    output = guest.wallprof(
        "count", "--json", "--callers", "kernel:vfs_read", "--", known_calls, "round"
    ).stdout
    (entry,) = result_in(output)["counts"]
    assert callers_in(entry) == {"ksys_read": entry["count"]}
    by_caller = {
        name: sum(c["count"] for c in entry["callers"] if any(f["function"] == name for f in c["stack"]))
        for name in ("often", "seldom")
    }
    assert by_caller == {"often": 750, "seldom": 250}


def test_calls_are_not_lost_when_the_kernel_swaps_events(guest, known_calls):
    assert count(guest, "user:counted", "--", known_calls, "relay") == {"user:counted": RELAY_CALLS}


def test_the_whole_system_is_counted_without_wallprof_itself(guest, known_calls):
    """Only wallprof calls rt_sigtimedwait, as it waits for the command."""
    expected = {f"user:{known_calls}:counted": ROUND, "syscall:getppid": ROUND, "syscall:rt_sigtimedwait": 0}
    assert count(guest, *expected, "-a", "--", known_calls, "round") == expected


@pytest.mark.only_on("x86_64")
def test_the_next_run_removes_what_a_killed_sweeper_left(guest):
    sleeper = guest.start_sleeper()
    counter = start_count(guest, "kernel:vfs_read", "-p", sleeper.pid)
    (sweeper,) = guest.read(f"/proc/{counter.pid}/task/{counter.pid}/children").split()
    guest.kill(int(sweeper))
    guest.wait_for_state(int(sweeper), "Z")  # until then it holds the lock of a live run
    counter.send_signal(signal.SIGKILL)
    counter.wait()
    assert "wallprof_" in defined_probes(guest)
    refused = guest.wallprof("count", "kernel:notify_die", "--", "true", status=1)
    assert_one_line(refused, "will not probe", "callers")
    assert defined_probes(guest) == ""
