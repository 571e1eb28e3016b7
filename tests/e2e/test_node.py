"""What is read from a Node process is what Node itself says, and the first screen names what stalls it."""

import json
import os
import re
import shutil
import socket
import urllib.request
from pathlib import Path

import pytest
from first_screen import findings, text_of
from harness import WORKLOADS, read_line, require, seconds_under, wait_until, wait_until_asleep
from stacks import frames_now, functions_of, line_of, wait_until_blocked
from versions import versions_of

pytestmark = pytest.mark.alone

SERVICE = "node_service.js"
POOL_THREADS = 4


@pytest.fixture(params=versions_of("node", "node"))
def node(request):
    require(request.param)
    return request.param


def start_blocked(lab, node, tier):
    """The PID, and the functions of its Error().stack. Any user can read a copy of the script."""
    script = shutil.copy(WORKLOADS / "node_blocked.js", lab.directory)
    process = lab.start(node, "--allow-natives-syntax", script, tier)
    own = json.loads(read_line(process))
    wait_until(lambda: "wait" in functions_of(frames_now(lab, process.pid)), "it blocks")
    wait_until_blocked(process.pid)
    return process.pid, own


def functions_with_source(frames):
    return [
        [None if frame["function"].startswith("<") else frame["function"], frame["file"], frame["line"]]
        for frame in frames
        if frame["language"] == "javascript" and frame["file"] != "<builtin>"
    ]


@pytest.mark.parametrize("tier", ["interpreted", "middle", "optimised"])
def test_functions_equal_those_of_an_errors_stack(lab, node, tier):
    pid, own = start_blocked(lab, node, tier)
    frames = frames_now(lab, pid)
    assert functions_with_source(frames) == own
    assert f"<anonymous:{line_of('node_blocked.js', 'anonymous')}>" in functions_of(frames)
    assert "uv_run" in functions_of(frames) and frames[-1]["function"] != "[truncated]"


def test_it_needs_no_root_and_no_stop(lab):
    require("node")
    lab.drop_privileges()
    pid, own = start_blocked(lab, "node", "optimised")
    assert functions_with_source(frames_now(lab, pid, "--stop", "never")) == own
    assert functions_with_source(frames_now(lab, pid, "--no-runtimes")) == []


def test_views_hide_nodes_internals(lab):
    require("node")
    lab.wallprof("record", "-d", 0.1, "-p", start_blocked(lab, "node", "interpreted")[0])
    view = ["report", "--view", "flat", "--idle", "show", "--focus", "serve"]
    plain, native = lab.wallprof(*view).stdout, lab.wallprof(*view, "--native").stdout
    for function in ["shop.checkout", "emit"]:
        assert function in plain
    for function in ["processImmediate", "node::", "v8::"]:
        assert function in native and function not in plain


class Service:
    def __init__(self, lab, node):
        self.lab = lab
        self.pid = lab.start(node, WORKLOADS / SERVICE).pid
        self.port = int(read_line(lab.processes[-1]))

    def serve(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}/") as response:
            assert b"item" in response.read()

    def send(self, query):
        client = socket.create_connection(("127.0.0.1", self.port))
        self.lab.cleanups.append(client.close)
        client.sendall(f"GET /?{query} HTTP/1.1\r\nHost: shop\r\n\r\n".encode())

    def endless_file(self):
        path = self.lab.directory / "endless"
        os.mkfifo(path)
        return path

    def wait_until_in(self, function):
        wait_until(lambda: function in " ".join(functions_of(frames_now(self.lab, self.pid))), function)

    def findings(self):
        self.lab.wallprof("record", "-d", 0.5, "-p", self.pid)
        return findings(self.lab)


@pytest.mark.parametrize("runs_before", [pytest.param(0, id="interpreted"), pytest.param(2, id="compiled")])
def test_a_slow_regular_expression(lab, node, runs_before):
    service = Service(lab, node)
    for _ in range(runs_before):
        service.serve()
    service.send("address=" + "a" * 80)
    service.wait_until_in("[regular expression]")
    text = text_of(service.findings())
    assert f"in [regular expression] < validate {SERVICE}:{line_of(SERVICE, 'validate')}" in text


def threads_opening(pid):
    """Those that wait for the other end of a FIFO."""
    wchans = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/wchan")]
    return sum(wchan.startswith(("wait_for_partner", "fifo_open", "pipe_wait")) for wchan in wchans)


def test_a_synchronous_read(lab, node):
    service = Service(lab, node)
    service.send(f"prices={service.endless_file()}")
    wait_until(lambda: threads_opening(service.pid) == 1, "it blocks")
    text = text_of(service.findings())
    assert f"at loadPrices {SERVICE}:{line_of(SERVICE, 'loadPrices')} < handle" in text
    assert "readFileSync blocks the event loop" in text


def test_a_full_pool(lab, node):
    service = Service(lab, node)
    path = service.endless_file()
    for stuck in range(1, POOL_THREADS + 1):
        service.send(f"stock={path}")
        wait_until(lambda: threads_opening(service.pid) == stuck, "a thread of the pool blocks")
        if stuck >= POOL_THREADS - 1:
            is_full = "libuv's pool of 4 threads is full" in text_of(service.findings())
            assert is_full == (stuck == POOL_THREADS)


def test_a_worker_is_read_and_is_not_taken_for_the_pool(lab, node):
    worker = "function spin() { fs.writeSync(1, 'ready\\n'); for (;;); } const fs = require('fs'); spin();"
    start = f"new (require('worker_threads').Worker)({json.dumps(worker)}, {{ eval: true }})"
    lab.wallprof("record", "-d", 0.5, "-p", lab.start(node, "-e", start, ready=True).pid)
    text = text_of(findings(lab))
    assert " spin " in text and "pool" not in text


def test_the_same_service_when_healthy(lab, node):
    service = Service(lab, node)
    for _ in range(3):
        service.serve()
    wait_until_asleep(service.pid)
    assert [finding["kind"] for finding in service.findings()] == ["none"]
    assert not re.search("JavaScript|Generated code", " ".join(lab.report()["quality"]["notes"]))


@pytest.mark.statistical
def test_shares_while_the_collector_and_the_compiler_are_busy(lab, node):
    process = lab.start(node, WORKLOADS / "node_shares.js", ready=True)

    def own_seconds():
        os.write(process.stdin.fileno(), b"\n")
        return json.loads(read_line(process))

    before = own_seconds()
    lab.wallprof("record", "-d", 8, "-F", 499, "-p", process.pid)
    own = {name: seconds - before[name] for name, seconds in own_seconds().items()}
    folded = lab.folded("--thread", process.pid)
    seen = {name: seconds_under(folded, "turn", name) for name in own}
    print(own, seen, lab.report("--thread", process.pid)["quality"])
    for name in own:
        assert seen[name] / sum(seen.values()) == pytest.approx(own[name] / sum(own.values()), abs=0.03)
    total = seconds_under(folded)
    assert sum(seen.values()) == pytest.approx(sum(own.values()), rel=0.1)
    assert seconds_under(folded, "[truncated]") + seconds_under(folded, "[script not read]") < 0.01 * total
    for frames, _ in folded:
        assert len(set(re.findall(r"(?:outer|inner)(\d+)", ";".join(frames)))) <= 1, frames
