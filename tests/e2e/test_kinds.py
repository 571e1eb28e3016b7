"""A lock is `lock` and disk is `disk` whichever call carries it, and a wait says what else is known of it."""

import json
import os
import platform
import shutil
import signal
from pathlib import Path

import pytest

from harness import WORKLOADS, read_line, require, thread_states, wait_until, wait_until_asleep
from test_waits import PYTHON, assert_shows, record, require_disk, snapshot

only_on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 code")


def threads_now(lab, pid):
    return json.loads(lab.wallprof("stacks", "-p", pid, "--json").stdout)["threads"]


def start_odd_lock(lab, mode):
    """The PID of the process that waits."""
    pid = int(read_line(lab.start(lab.build("odd_locks.c"), mode)))
    wait_until_asleep(pid)
    return pid


@pytest.mark.parametrize(
    "flags", [[], pytest.param(["-Clink-arg=-s"], marks=only_on_x86_64)], ids=["named", "stripped"]
)
def test_rusts_locks_are_locks_and_its_other_waits_are_not(lab, flags):
    lab.drop_privileges()
    pid = lab.start(lab.build_rust("held_locks.rs", *flags), ready=True).pid
    tasks = [task for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)]
    wait_until(lambda: all((task / "comm").read_text() != "held_locks\n" for task in tasks), "all have names")
    wait_until_asleep(pid)
    kinds = {thread["name"]: thread["kind"] for thread in threads_now(lab, pid) if thread["tid"] != pid}
    locks = dict.fromkeys(["mutex", "reader", "writer"], "lock")
    assert kinds == {**locks, "condvar": "condition", "parked": "condition"}


def test_a_condition_under_a_function_that_waits_for_a_lock_is_a_lock(user_lab):
    pid = start_odd_lock(user_lab, "row")
    waits = {thread["resource"]: thread for thread in threads_now(user_lab, pid)}
    assert (waits["row_freed"]["kind"], waits["timer_due"]["kind"]) == ("lock", "condition")
    assert "names" in waits["row_freed"]["remark"]


@pytest.mark.parametrize("mode, remark", [("fork", "locked when the process forked"), ("exit", "is gone")])
def test_a_mutex_with_no_holder_says_why(user_lab, mode, remark):
    pid = start_odd_lock(user_lab, mode)
    assert_shows(" ".join(record(user_lab, pid, seconds=0.3).split()), "journal_lock", remark)
    (thread,) = threads_now(user_lab, pid)
    assert (thread["kind"], thread["holder"]) == ("lock", None) and remark in thread["remark"]


def start_script(lab, function):
    script = shutil.copy(WORKLOADS / "retried_locks.py", lab.directory)
    return lab.start(PYTHON, script, function, ready=True).pid


@only_on_x86_64
@pytest.mark.parametrize("lock", ["database", "flock"])
def test_a_sleep_between_attempts_on_a_file_lock_is_a_wait_for_it(user_lab, lock):
    holder, waiter = start_script(user_lab, f"hold_{lock}"), start_script(user_lab, f"retry_{lock}")
    assert_shows(record(user_lab, waiter, seconds=1.5), "stock.db", holder)
    waits = user_lab.report()["waits"]
    top = next(wait for wait in waits if waiter in wait["tids"])
    assert (top["kind"], top["resource"]) == ("lock", str(user_lab.directory / "stock.db"))
    assert top["holder"]["pid"] == holder
    assert all(wait["tids"] == [waiter] for wait in waits if wait["kind"] == "lock")  # not the timer thread


@pytest.mark.parametrize("function", ["tick_beside_database", "poll_beside_inherited_lock"])
def test_a_sleep_beside_a_locked_file_stays_a_sleep(user_lab, function):
    start_script(user_lab, "hold_database")
    record(user_lab, start_script(user_lab, function), seconds=0.5)
    kinds = [wait["kind"] for wait in user_lab.report()["waits"]]
    assert "sleep" in kinds and "lock" not in kinds


@only_on_x86_64
def test_a_sleep_between_refused_connects_says_so(user_lab):
    record(user_lab, start_script(user_lab, "retry_connect"), seconds=1)
    waits = user_lab.report()["waits"]
    assert any((wait["kind"], wait["resource"]) == ("sleep", "after ECONNREFUSED") for wait in waits)


def start_cold_reads(lab, mode):
    require_disk(lab)
    target = lab.start(lab.build("cold_reads.c"), mode)
    if read_line(target) == "refused":
        pytest.skip("io_uring is not allowed")
    return target.pid


def await_named_wait(lab, pid, syscall):
    """A fast disk's waits are often over before they can be read, so this records until one has been."""

    def named_waits():
        lab.wallprof("record", "-F", 999, "-d", 0.5, "-p", pid)
        waits = lab.report("--idle", "show")["waits"]
        return [wait for wait in waits if wait["syscall"] == syscall and "table.bin" in wait["resource"]]

    return wait_until(named_waits, f"a wait in {syscall} names the file")[0]


def test_io_uring_on_a_file_is_disk(user_lab):
    if tuple(map(int, platform.release().split(".")[:2])) < (6, 10):
        pytest.skip("the submission queue cannot be read before Linux 6.10")
    wait = await_named_wait(user_lab, start_cold_reads(user_lab, "ring"), "io_uring_enter")
    assert (wait["kind"], wait["resource"]) == ("disk", str(user_lab.directory / "table.bin"))


@pytest.mark.parametrize("mode", ["ring-timer", "ring-empty"])
def test_io_uring_with_no_request_for_a_file_under_way_is_not_disk(user_lab, mode):
    pid = start_cold_reads(user_lab, mode)
    assert read_line(user_lab.processes[-1]) == "synced"
    wait_until_asleep(pid)
    assert [thread["kind"] for thread in threads_now(user_lab, pid) if thread["tid"] == pid] == ["poll"]


def test_a_read_that_faults_a_page_in_is_disk(user_lab):
    wait = await_named_wait(user_lab, start_cold_reads(user_lab, "fault"), "read")
    assert (wait["kind"], wait["resource"]) == ("disk", f"mapped: {user_lab.directory}/table.bin")


LEAVE_PIPES_OPEN = """
import os, subprocess
child = subprocess.Popen("sleep 600 & echo $!", shell=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
print(os.read(child.stdout.fileno(), 99).decode(), end="", flush=True)
child.communicate()
"""


@pytest.mark.alone
def test_pipes_that_an_exited_child_left_open_name_who_holds_them(user_lab):
    target = user_lab.start(PYTHON, "-c", LEAVE_PIPES_OPEN)
    holder = int(read_line(target))
    wait_until(lambda: Path(f"/proc/{holder}/comm").read_text() == "sleep\n", "sleep has started")
    wait_until_asleep(target.pid)
    assert_shows(record(user_lab, target.pid, seconds=0.5), "pipe from sleep", holder, "keeps the pipe open")
    (thread,) = [thread for thread in threads_now(user_lab, target.pid) if thread["pid"] == target.pid]
    assert (thread["kind"], thread["resource"]) == ("pipe", "pipe from sleep")
    assert thread["holder"]["pid"] == holder and "keeps the pipe open" in thread["remark"]


def stopped_thread(lab, pid):
    wait_until(lambda: thread_states(pid) == {pid: "T"}, "it has stopped")
    screen, answer = snapshot(lab, pid)
    (thread,) = answer["threads"]
    assert thread["kind"] == "stopped" and thread_states(pid) == {pid: "T"}
    assert_shows(" ".join(screen.split()), thread["remark"])
    return thread


def test_a_stopped_process_names_the_signal(user_lab):
    sleeper = user_lab.start_sleeper()
    os.kill(sleeper.pid, signal.SIGSTOP)
    assert stopped_thread(user_lab, sleeper.pid)["resource"] == "SIGSTOP"


READ_IN_BACKGROUND = """
import fcntl, os, signal, sys, termios
_, terminal = os.openpty()
fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
job = os.fork()
if not job:
    signal.signal(signal.SIGTTIN, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # which ends it once it is orphaned
    os.setpgid(0, 0)
    os.read(terminal, 1)
os.waitid(os.P_PID, job, os.WSTOPPED | (os.WNOWAIT if sys.argv[1] == "script" else 0))
print(job, flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("parent, remark", [("script", "SIGTTIN: it read"), ("shell", "needs the terminal")])
def test_a_background_job_that_reads_its_terminal_says_so(user_lab, parent, remark):
    """A shell collects the signal's number, after which the kernel no longer shows it."""
    job = int(read_line(user_lab.start(PYTHON, "-c", READ_IN_BACKGROUND, parent)))
    assert remark in stopped_thread(user_lab, job)["remark"]


def test_a_holder_that_is_not_profiled_goes_by_its_title(user_lab):
    require("perl", "flock")
    script = '$0 = "vault: nightly job"; open F, ">job.lock"; flock F, 2; $| = 1; print "ready\n"; <STDIN>'
    holder = user_lab.start("perl", "-e", script, ready=True)
    waiter = user_lab.start("flock", "job.lock", "true")
    wait_until(lambda: "lock" in Path(f"/proc/{waiter.pid}/wchan").read_text(), "flock waits")
    assert_shows(record(user_lab, waiter.pid, seconds=0.3), f"vault: nightly job (pid {holder.pid})")
