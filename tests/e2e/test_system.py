"""`-a`. Every run is inside a PID namespace of the test's own, so that it sees none of the machine's
processes. tests/vm has the cases that need kernel threads or a frozen filesystem."""

import json
import os
import subprocess

import pytest

from harness import NOBODY, assert_one_line, require, wait_until, wait_until_asleep
from servers import children_of

UNSHARE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
NAMESPACE_NOTE = "Only this PID namespace's processes are seen; run on the host for all."


def only_child(process):
    return wait_until(lambda: children_of(process.pid), f"{process.pid} forks")[0]


class Box:
    """A PID namespace. Its first process is `sleep`, and all in it die with that."""

    def __init__(self, lab):
        self.lab = lab
        if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0:
            pytest.skip("PID namespaces are not allowed here")
        first = only_child(lab.start(*UNSHARE, "sh", "-c", "echo ready; exec sleep 600", ready=True))
        wait_until_asleep(first)
        assert os.readlink(f"/proc/{first}/ns/pid") != os.readlink("/proc/self/ns/pid")
        self.enter = ["nsenter", "--target", first, "--pid", "--mount", f"--wd={lab.directory}"]

    def start(self, *command, **options):
        """Returns the command's PID outside the namespace."""
        return only_child(self.lab.start(*self.enter, *command, **options))

    def wallprof(self, *arguments, user=0, **options):
        identity = ["--setuid", user, "--setgid", user]
        return self.lab.run(*self.enter, *identity, self.lab.wallprof_path, *arguments, **options)


@pytest.fixture
def box(lab):
    require("unshare", "nsenter")
    return Box(lab)


def test_one_real_wait_stands_out_among_many_sleepers(box, lab, monkeypatch):
    parent = box.start("sh", "-c", "for i in $(seq 60); do sleep 600 & done; echo ready; wait", ready=True)
    holder = box.start("flock", "ledger", "sh", "-c", "echo ready; exec sleep 600", ready=True)
    for pid in [*children_of(parent), *children_of(holder), parent, holder]:
        wait_until_asleep(pid)
    waiter = box.start("flock", "ledger", "true")
    wait_until_asleep(waiter)
    monkeypatch.setenv("COLUMNS", "80")
    lines = box.wallprof("-a", "-d", 1).stdout.splitlines()

    assert lines[0].startswith("whole system") and lines[0].endswith("65 processes") and len(lines) < 24
    assert lines[lines.index("Other waits") + 1].split()[-3:] == ["lock", "flock", f"{lab.directory}/ledger"]
    assert any(line.startswith("Idle: 62 threads in sleep") for line in lines)
    assert f"Note: {NAMESPACE_NOTE}" in lines

    report = lab.report()
    assert {thread["name"] for thread in report["threads"]} == {"sleep", "sh", "flock"}
    assert len(report["cpus"]) == os.sysconf("SC_NPROCESSORS_ONLN")
    assert [thread["name"] for thread in report["threads"] if not thread["idle"]] == ["flock"]


def test_a_watch_leaves_out_its_own_parsers(box, lab):
    box.wallprof("watch", "-a", "-d", 0.5, "--dir", "w")
    assert {thread["name"] for thread in lab.report("w")["threads"]} == {"sleep"}


def test_a_command_bounds_the_recording_and_a_long_sleeper_is_seen_to_wake(box, lab):
    os.mkfifo(lab.directory / "go")
    os.mkfifo(lab.directory / "done")
    box.start("sh", "-c", "echo ready; read word < go; timeout 1 tail -f /dev/null; echo > done", ready=True)
    box.wallprof("record", "-a", "--", "sh", "-c", "sleep 1; echo > go; read word < done; exit 7", status=7)
    report = lab.report()
    assert report["target"] == "-a -- sh"
    assert {"timeout", "tail"} <= {thread["name"] for thread in report["threads"]}
    parents = [wait for wait in report["waits"] if wait["kind"] == "child" and "timeout" in wait["resource"]]
    assert parents and all(wait["idle"] for wait in parents)


@pytest.mark.slow
def test_threads_are_stopped_only_on_request(box, lab):
    box.start("sh", "-c", "echo ready; while :; do :; done", ready=True)

    def stops(*options):
        box.wallprof("record", "-a", "--no-perf", "-d", 0.3, *options)
        return lab.report()["quality"]["stops"]

    assert stops() == 0
    wait_until(lambda: stops("--stop", "auto"), "a thread is stopped")


def test_a_user_gets_states_and_one_note_on_the_rest(box, no_leak_check):
    snapshot = json.loads(box.wallprof("stacks", "-a", "--json", user=NOBODY).stdout)
    assert [(thread["pid"], thread["stack"]) for thread in snapshot["threads"]] == [(1, [])]
    namespace, access = snapshot["notes"]
    assert namespace == NAMESPACE_NOTE and access.endswith("; use sudo.")


def test_alone_in_its_namespace_it_says_so(box, lab):
    result = lab.run(*UNSHARE, lab.wallprof_path, "stacks", "-a")
    assert_one_line(result, "alone in its PID namespace")


def test_top_shows_the_cpus(box):
    assert "hard irq" in box.wallprof("top", "-a", "-d", 1.2).stdout


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["-a", "-p", 1], "give no -p, -n or --no-children"),
        (["stacks", "--no-children", "--all"], "give no -p, -n or --no-children"),
        (["top", "-a", "old.data"], "unexpected argument"),
    ],
)
def test_it_excludes_other_targets(box, arguments, message):
    assert_one_line(box.wallprof(*arguments, status=2), message)
