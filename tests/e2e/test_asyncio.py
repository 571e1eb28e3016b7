"""Suspended asyncio tasks, in programs that are stuck for good before wallprof looks."""

import json
import socket
from collections import Counter

import pytest
from harness import DEADLINE_S, WORKLOADS, read_line, wait_until, wait_until_asleep
from versions import versions_of

pytestmark = pytest.mark.alone

SYSTEM_PYTHON = "/usr/bin/python3"
WITH_TASKS = [
    p for p in versions_of("python", SYSTEM_PYTHON) if p.id not in ("python3.8", "python3.9", "python3.10")
]


def port_of(listener):
    return listener.getsockname()[1]


def snapshot(lab, process):
    wait_until_asleep(process.pid)
    return json.loads(lab.wallprof("stacks", "--json", "-p", process.pid).stdout)


def place(workload, text):
    """The line with that text, as a finding gives it."""
    lines = (WORKLOADS / workload).read_text().splitlines()
    return f"{workload}:{1 + next(i for i, line in enumerate(lines) if text in line)}"


@pytest.mark.parametrize("python", WITH_TASKS)
def test_chains_of_awaits_are_pythons_own(lab, python, upstream):
    process = lab.start(python, WORKLOADS / "asyncio_tasks.py", port_of(upstream))
    own = Counter(tuple(map(tuple, chain)) for chain in json.loads(read_line(process)))
    found = snapshot(lab, process)
    groups = {tuple((f["function"], f["file"], f["line"]) for f in t["stack"]): t for t in found["tasks"]}
    for chain, count in own.items():
        if chain[0][0] not in ("iterate", "defer"):
            assert groups[chain]["count"] == count

    assert sorted((c[-1][0], c[0][0], t["count"], t["kind"], t["idle"]) for c, t in groups.items()) == [
        ("admit", "BaseSelectorEventLoop.sock_accept", 1, "network", True),
        ("ask", "StreamReader._wait_for_data", 5, "network", False),
        ("consume", "Queue.get", 1, "condition", True),
        ("defer", "sleep", 1, "sleep", True),
        ("iterate", "Event.wait", 1, "condition", False),
        ("main", "main", 1, "condition", False),
        ("take", "Lock.acquire", 20, "lock", False),
        ("take", "sleep", 1, "sleep", True),
    ]
    lock, network = found["findings"][:2]
    assert lock["text"] == f"20 tasks wait for one Lock at take {place('asyncio_tasks.py', 'with lock')}."
    assert network["function"] == "ask" and network["resource"].endswith(f":{port_of(upstream)}")


class Service:
    def __init__(self, lab, upstream):
        self.process = lab.start(SYSTEM_PYTHON, WORKLOADS / "asyncio_service.py", port_of(upstream))
        self.port = int(read_line(self.process))
        self.connections = []

    def get(self, path):
        self.connections.append(socket.create_connection(("127.0.0.1", self.port), DEADLINE_S))
        self.connections[-1].sendall(f"GET {path} HTTP/1.1\r\nHost: test\r\n\r\n".encode())
        return self.connections[-1]


@pytest.fixture
def service(lab, upstream):
    service = Service(lab, upstream)
    yield service
    for connection in service.connections:
        connection.close()


def test_aiohttp_at_rest_and_then_behind_one_upstream(lab, upstream, service):
    for _ in range(10):
        assert service.get("/").recv(4096)
    assert [finding["kind"] for finding in snapshot(lab, service.process)["findings"]] == ["none"]

    for _ in range(100):
        service.get("/proxy")
        service.connections.append(upstream.accept()[0])
        service.connections[-1].settimeout(DEADLINE_S)
        assert service.connections[-1].recv(4096)
    first = snapshot(lab, service.process)["findings"][0]
    at = place("asyncio_service.py", "asks upstream")
    assert f"100 tasks wait for tcp 127.0.0.1 -> 127.0.0.1:{port_of(upstream)} at proxy {at}" in first["text"]

    lab.wallprof("record", "-d", "0.3", "-p", service.process.pid)
    group = json.loads(lab.wallprof("report", "--view", "tasks", "--json").stdout)["tasks"][0]
    assert (group["language"], group["count"], group["kind"]) == ("python", 100, "network")


def test_a_blocking_call_in_the_loop_has_its_line(lab, service):
    service.get("/block?seconds=1000")
    assert read_line(service.process).strip() == "blocking"
    text = snapshot(lab, service.process)["findings"][0]["text"]
    assert f"sleeps at block {place('asyncio_service.py', 'blocks the loop')}" in text
    assert "That blocks its event loop." in text


def start_napper(lab):
    code = (
        "import asyncio\nasync def nap():\n print(flush=True)\n await asyncio.sleep(1000)\nasyncio.run(nap())"
    )
    process = lab.start(SYSTEM_PYTHON, "-c", code)
    read_line(process)
    return process


def test_tasks_count_only_from_when_their_process_is_profiled(cgroup, lab):
    def report_so_far(*arguments):
        return json.loads(lab.wallprof("report", "--json", *arguments, status=None).stdout or "{}")

    def tasks():
        return report_so_far("--view", "tasks", "--idle", "show").get("tasks")

    cgroup.add(lab.start_sleeper().pid)
    recorder = lab.start_recording("--cgroup", cgroup.path)
    napper = start_napper(lab)
    wait_until(lambda: report_so_far().get("duration_s", 0) > 0.1, "some time is recorded")
    cgroup.add(napper.pid)
    wait_until(tasks, "the task is recorded")
    lab.finish_recording(recorder)
    before = lab.report("--view", "tasks", "--idle", "show", "--to", 0.1)
    assert before["tasks"] == []


def test_a_loop_that_only_sleeps_waits_for_no_socket(lab):
    found = snapshot(lab, start_napper(lab))
    assert [(thread["kind"], thread["resource"]) for thread in found["threads"]] == [("poll", "")]
    assert [(task["kind"], task["stack"][1]["function"]) for task in found["tasks"]] == [("sleep", "nap")]
