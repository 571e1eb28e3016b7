"""Parked goroutines are as Go itself reports them, and the first screen finds those that are held up."""

import json
import os
import re
import socket
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from go_programs import STRIPPED, GoService, build_go
from harness import DEADLINE_S, read_line, seconds_under, wait_until
from stacks import functions_of, line_of
from versions import versions_of

on_each_go = pytest.mark.parametrize("go", versions_of("go", "go"))
REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
GOROUTINE = r"goroutine \d+ \[([^],]*).*\n((?:.+\n)+)"
CALL = r"(?m)^(?:created by )?(.+?)(?:\([^(]*\)| in goroutine \d+)?\n\t(.+?):(\d+)"


def snapshot(lab, pid, *options):
    return json.loads(lab.wallprof("stacks", "--json", "-p", pid, *options).stdout)


def is_shown_by_go(function):
    """runtime.Stack leaves out most of the runtime, and which part depends on the release."""
    return not function.startswith(("runtime.", "_cgoexp_")) and function != "panic"


def stacks_by_go(text):
    """For each stack, with its creator last, the number of goroutines."""
    stacks = Counter()
    for _, body in re.findall(GOROUTINE, text + "\n"):
        calls = [(function, file, int(line)) for function, file, line in re.findall(CALL, body)]
        stacks[tuple(call for call in calls if is_shown_by_go(call[0]))] += 1
    return stacks


def stacks_by_wallprof(groups):
    stacks = Counter()
    for group in [group for group in groups if group["created_at"]]:
        calls = [(f["function"], f["file"], f["line"]) for f in [*group["stack"], group["created_at"]]]
        calls = [call for call in calls if is_shown_by_go(call[0])]
        # Go also leaves out the wrapper that it makes of a `go` statement.
        if len(calls) > 1 and calls[-2][1:] == calls[-1][1:]:
            del calls[-2]
        stacks[tuple(calls)] += group["count"]
    stacks.pop((), None)
    return stacks


def group_in(groups, function):
    (group,) = [group for group in groups if function in functions_of(group["stack"])]
    return group


def look_at_goroutines(lab, program):
    lab.drop_privileges()
    pid = lab.start(program, ready=True).pid
    groups = snapshot(lab, pid, "--idle", "show")["tasks"]
    assert stacks_by_wallprof(groups) == stacks_by_go((lab.directory / "stacks.txt").read_text())
    return groups, json.loads((lab.directory / "objects.json").read_text())


@on_each_go
@pytest.mark.parametrize("mode", ["exe", pytest.param("pie", marks=pytest.mark.statistical)])
def test_a_stripped_programs_goroutines_are_as_in_runtime_stack(lab, go, mode):
    """A position-independent one needs a standard library of its own, which takes too long for every run."""
    program = build_go(lab, "goroutines.go goroutines_cgo.go", STRIPPED, f"-buildmode={mode}", go=go)
    groups, objects = look_at_goroutines(lab, program)
    waits = {
        "main.(*Ledger).post": ("lock", "sync.Mutex.Lock"),
        "main.changePrices": ("lock", "sync.RWMutex.Lock"),
        "main.readPrices": ("lock", "sync.RWMutex.RLock"),
        "main.lockOnHeap": ("lock", "sync.Mutex.Lock"),
        "main.join": ("condition", "sync.WaitGroup.Wait"),
        "main.receive": ("condition", "chan receive"),
        "main.send": ("condition", "chan send"),
        "main.choose": ("condition", "select"),
        "main.awaitSignal": ("condition", "sync.Cond.Wait"),
        "main.nap": ("sleep", "sleep"),
        "main.accept": ("network", "IO wait"),
        "main.read": ("network", "IO wait"),
        "main.write": ("network", "IO wait"),
    }
    for function, wait in waits.items():
        group = group_in(groups, function)
        assert (group["kind"], group["wait_event"]) == wait
        assert objects.get(function, "") in group["resource"], function


@on_each_go
def test_a_lock_in_a_variable_has_its_name(lab, go):
    groups, _ = look_at_goroutines(lab, build_go(lab, "goroutines.go", go=go))
    assert group_in(groups, "main.(*Ledger).post")["resource"] == "main.ledger.lock"
    assert group_in(groups, "main.readPrices")["resource"] == "main.prices"


def test_no_runtimes_leaves_goroutines_unread(lab):
    pid = lab.start(build_go(lab, "goroutines.go"), ready=True).pid
    found = snapshot(lab, pid, "--no-runtimes", "--idle", "show")
    assert found["tasks"] == []
    assert any("runtime.sysmon" in functions_of(thread["stack"]) for thread in found["threads"])


@on_each_go
def test_stacks_that_grow_and_shrink_are_not_mixed_up(lab, go):
    pid = lab.start(build_go(lab, "go_churn.go", STRIPPED, go=go), ready=True).pid

    def wanderers():
        lab.wallprof("record", "-p", pid, "-d", 0.5)
        groups = lab.report("--view", "tasks", "--idle", "show")["tasks"]
        return [group for group in groups if (group["created_at"] or {}).get("function") == "main.main"]

    for group in wait_until(wanderers, "some are seen parked"):
        calls = Counter(functions_of(group["stack"]))
        assert calls["main.wander"] == 1 and not (calls["main.left"] and calls["main.right"])
        assert calls["main.left"] + calls["main.right"] in (0, 1, 101, 201, 301)


@pytest.fixture
def upstream():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(DEADLINE_S)
        yield listener


def take_request(lab, upstream):
    connection = upstream.accept()[0]
    lab.cleanups.append(connection.close)
    assert connection.recv(4096)
    return connection


def count_in(lab, pid, function):
    groups = snapshot(lab, pid, "--idle", "show")["tasks"]
    return sum(group["count"] for group in groups if function in functions_of(group["stack"]))


def findings_of(lab, pid, seconds=0.5):
    """Apart from a lack of CPU, which is up to the machine."""
    lab.wallprof("record", "-p", pid, "-d", seconds)
    return [finding for finding in lab.report()["findings"] if finding["kind"] != "cpu"]


def place(mark):
    return f"go_service.go:{line_of('go_service.go', mark)}"


def test_handlers_queue_on_a_mutex_that_is_held_across_a_call(lab, upstream):
    port = upstream.getsockname()[1]
    service = GoService(lab, port)
    for _ in range(8):
        service.connect().request("GET", "/fetch-under-lock")
    take_request(lab, upstream)
    wait_until(lambda: count_in(lab, service.pid, "sync.(*Mutex).Lock") == 7, "the others queue")
    wait_until(lambda: count_in(lab, service.pid, "net/http.(*persistConn).roundTrip") == 1, "one calls")
    queue, call = findings_of(lab, service.pid)[:2]
    assert (queue["kind"], queue["resource"]) == ("lock", "main.pricesLock")
    assert queue["text"].startswith("7 goroutines") and place("lock") in queue["text"]
    assert f":{port}" in call["resource"] and place("fetch") in call["text"]
    assert not re.search("holder|held|holds", queue["text"] + call["text"])

    def other_end():
        return group_in(snapshot(lab, service.pid)["tasks"], "main.fetchPrice")["peer_pid"]

    assert wait_until(other_end, "the upstream's process is found") == os.getpid()


def test_leaked_goroutines_are_not_idle(lab, upstream):
    service = GoService(lab, upstream.getsockname()[1])
    client = service.connect()
    for _ in range(250):
        service.get("/leak", client)
    wait_until(lambda: count_in(lab, service.pid, "runtime.chansend") == 250, "all are parked")
    leak = findings_of(lab, service.pid)[0]
    assert leak["text"].startswith("250 goroutines") and place("send") in leak["text"]
    assert place("go") in leak["text"]


def test_a_service_that_has_served_every_request_has_no_finding(lab, upstream):
    service = GoService(lab, upstream.getsockname()[1])
    clients = [service.connect() for _ in range(8)]
    clients[0].request("GET", "/fetch-under-lock")
    take_request(lab, upstream).sendall(REPLY)
    clients[0].getresponse().read()
    for client in clients:
        for path in ["/read-under-lock", "/no-leak", "/delegate"]:
            service.get(path, client)

    def all_are_idle():
        return all(group["idle"] for group in snapshot(lab, service.pid, "--idle", "show")["tasks"])

    wait_until(all_are_idle, "every goroutine is idle", deadline_s=20)
    assert {finding["kind"] for finding in findings_of(lab, service.pid)} <= {"none"}


def start_clients(service, path, count, pause_s):
    is_over = threading.Event()

    def ask(client):
        while not is_over.wait(pause_s):
            service.get(path, client)

    threads = [threading.Thread(target=ask, args=[service.connect()]) for _ in range(count)]
    service.lab.cleanups[:0] = [is_over.set, *[thread.join for thread in threads]]
    for thread in threads:
        thread.start()


@pytest.mark.statistical
@on_each_go
def test_a_leak_is_seen_to_grow(lab, upstream, go):
    service = GoService(lab, upstream.getsockname()[1], go=go)
    start_clients(service, "/leak", 4, 0.02)
    text = findings_of(lab, service.pid, 3)[0]["text"]
    assert "leak" in text and place("send") in text and place("go") in text


@pytest.mark.statistical
@on_each_go
@pytest.mark.parametrize("path", ["/read-under-lock", "/no-leak", "/delegate"])
def test_a_healthy_service_under_load_has_no_finding(lab, upstream, go, path):
    service = GoService(lab, upstream.getsockname()[1], go=go)
    start_clients(service, path, 8, 0.02)
    assert {finding["kind"] for finding in findings_of(lab, service.pid, 3)} <= {"none"}


def cpu_seconds_of(pid):
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


@pytest.mark.statistical
def test_100000_goroutines_are_sampled_fairly_and_cheaply(lab, upstream):
    service = GoService(lab, upstream.getsockname()[1], sleepers=100_000)
    wait_until(lambda: count_in(lab, service.pid, "time.Sleep") > 99_000, "they sleep")
    recorder = lab.start_recording("-p", service.pid)
    # The first seconds may spend savings, so that a short recording has its looks.
    time.sleep(5)
    before_s = cpu_seconds_of(recorder.pid)
    time.sleep(10)
    share = (cpu_seconds_of(recorder.pid) - before_s) / 10
    lab.finish_recording(recorder)
    groups = lab.report("--view", "tasks", "--idle", "show")["tasks"]
    counts = [group_in(groups, function)["mean_count"] for function in ["main.nap", "main.doze"]]
    print(f"{counts} at {share:.1%} of a CPU")
    assert counts == pytest.approx([75_000, 25_000], abs=1000) and share < 0.05


def own_times(process):
    os.write(process.stdin.fileno(), b"\n")
    return [int(word) for word in read_line(process).split()]


@pytest.mark.statistical
@on_each_go
def test_running_shares_are_right_while_the_collector_is_busy(lab, go):
    """How many of the collector's own stacks are complete depends on the machine; see docs/stacks.md."""
    process = lab.start(build_go(lab, "go_shares.go", STRIPPED, go=go), ready=True)
    before = own_times(process)
    lab.wallprof("record", "-p", process.pid, "-d", 8, "-F", 499)
    short, long = [now - then for now, then in zip(own_times(process), before)]
    seen_short, seen_long = [
        seconds_under(lab.folded(), function) for function in ["main.short", "main.long"]
    ]
    seen, true = seen_short / (seen_short + seen_long), short / (short + long)
    print(f"{seen:.1%} for {true:.1%}, {lab.report()['quality']['complete_stacks']:.1%} complete")
    assert seen == pytest.approx(true, abs=0.03)
