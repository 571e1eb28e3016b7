"""A target that lives on a dead mount, or holds its mmap lock, costs only its own stacks."""

import json
import re
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import WORKLOADS, Lab, needs_root, read_line, seconds_under, thread_states, wait_until

# LeakSanitizer cannot stop a thread that is in state D.
pytestmark = [needs_root, pytest.mark.usefixtures("no_leak_check")]


class Mount(NamedTuple):
    server: subprocess.Popen
    program_pid: int

    def hang(self) -> None:
        self.server.send_signal(signal.SIGSTOP)
        wait_until(lambda: set(thread_states(self.server.pid).values()) == {"T"}, "the server is stopped")

    def revive(self) -> None:
        self.server.send_signal(signal.SIGCONT)


@pytest.fixture
def mount(lab: Lab) -> Mount:
    program = lab.build("passing_program.c")
    server = lab.start("unshare", "--mount", "/usr/bin/python3", WORKLOADS / "dying_fuse.py", program)
    lab.cleanups.append(server.kill)
    pid = int(read_line(server))
    assert read_line(server) == "ready"
    wait_until(lambda: "pipe" in Path(f"/proc/{pid}/wchan").read_text(), "the program waits")
    return Mount(server, pid)


def send_byte(process: subprocess.Popen) -> None:
    process.stdin.write(b"\n")
    process.stdin.flush()


def count_page_waiters(pid: int) -> int:
    wchans = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/wchan")]
    return sum(bool(re.search("folio|page|filemap", wchan)) for wchan in wchans)


def hold_mmap_lock(lab: Lab, mount: Mount) -> int:
    """Returns the PID of a process whose lock is held until the mount revives."""
    file = f"/proc/{mount.server.pid}/cwd/remote/program"
    holder = lab.start(lab.build("mmap_lock_holder.c"), file, ready=True)
    mount.hang()
    for count in (1, 2):
        send_byte(holder)
        wait_until(lambda: count_page_waiters(holder.pid) == count, "a thread is stuck")
    return holder.pid


def record_beside_spinner(lab: Lab, pids: object) -> subprocess.Popen:
    """Returns once a second of the spinner is in the file."""
    spinner = lab.start(lab.build("lifecycles.c"), "spin", ready=True)
    recorder = lab.start_recording("-p", f"{pids},{spinner.pid}")
    wait_until(lambda: seconds_under(lab.folded(), "spin_for_ever") > 0.5, "the neighbour is sampled")
    return recorder


def test_a_program_on_a_mount_that_answers_has_its_names(lab: Lab, mount: Mount) -> None:
    lab.start_recording("-p", mount.program_pid)
    wait_until(lambda: seconds_under(lab.folded(), "main", "plugin_run") > 0, "the program has names")


def test_a_dead_mount_costs_only_its_programs_stacks(lab: Lab, mount: Mount) -> None:
    mount.hang()
    lab.finish_recording(record_beside_spinner(lab, mount.program_pid))
    assert seconds_under(lab.folded("--pid", mount.program_pid, "--state", "blocked", "--idle", "show")) > 0.5
    assert any("slow or dead" in note for note in lab.report()["quality"]["notes"])


def test_a_held_mmap_lock_costs_only_its_holders_stacks(lab: Lab, mount: Mount) -> None:
    pid = hold_mmap_lock(lab, mount)
    lab.finish_recording(record_beside_spinner(lab, pid))
    report = lab.report()
    assert "mmap" in {wait["syscall"] for wait in report["waits"]}
    assert any("mmap lock" in note for note in report["quality"]["notes"])


def test_stacks_come_back_with_the_mount(lab: Lab, mount: Mount) -> None:
    pid = hold_mmap_lock(lab, mount)
    record_beside_spinner(lab, f"{pid},{mount.program_pid}")
    mount.revive()
    for process, function in ((pid, "main"), (mount.program_pid, "plugin_run")):
        wait_until(
            lambda: seconds_under(lab.folded("--pid", process, "--idle", "show"), function) > 0, function
        )


def test_stacks_does_not_hang(lab: Lab, mount: Mount) -> None:
    pid, neighbour = hold_mmap_lock(lab, mount), lab.start(lab.build("passing_program.c"), ready=True)
    output = lab.wallprof("stacks", "--json", "-p", f"{pid},{mount.program_pid},{neighbour.pid}").stdout
    assert "plugin_run" in output and '"mmap"' in output and json.loads(output)
